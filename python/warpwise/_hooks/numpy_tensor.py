"""A view of a NumPy array, with the methods that Triton calls on a tensor."""

from typing import Any

import numpy as np


class NumpyTensor(np.ndarray[Any, Any]):
    def data_ptr(self) -> int:
        return int(self.ctypes.data)

    def stride(self, dimension: int | None = None) -> Any:
        """In elements, where NumPy's are in bytes."""
        if any(step % self.itemsize for step in self.strides):
            raise ValueError("the array's strides are not whole elements. Pass a copy of it")
        strides = tuple(step // self.itemsize for step in self.strides)
        return strides if dimension is None else strides[dimension]

    def zero_(self) -> None:
        self.fill(0)

    def clone(self) -> "NumpyTensor":
        return self.copy()

    def copy_(self, source: "NumpyTensor") -> None:
        self[...] = source
