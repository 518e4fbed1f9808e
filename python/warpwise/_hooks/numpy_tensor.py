"""A view of a NumPy array, with the methods that Triton calls on a tensor."""

from typing import Any

import numpy as np


class NumpyTensor(np.ndarray[Any, Any]):
    def data_ptr(self) -> int:
        return int(self.ctypes.data)

    def zero_(self) -> None:
        self.fill(0)

    def clone(self) -> "NumpyTensor":
        return self.copy()

    def copy_(self, source: "NumpyTensor") -> None:
        self[...] = source
