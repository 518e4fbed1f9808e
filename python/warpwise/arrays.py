"""An array in device memory, for scripts that have no PyTorch. It needs NumPy."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from warpwise import _driver

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

_LEGACY_STREAM = 1


class DeviceArray:
    """Contiguous, in row-major order. Its methods are named as PyTorch's, which Triton calls."""

    def __init__(self, shape: int | Sequence[int], dtype: DTypeLike = np.float32) -> None:
        sizes = shape if isinstance(shape, Sequence) else (shape,)
        self._shape = tuple(operator.index(size) for size in sizes)
        self._dtype: np.dtype[Any] = np.dtype(dtype)
        if any(size < 0 for size in self._shape):
            raise ValueError(f"the shape {self._shape} has a negative size")
        if self._dtype.hasobject or not self._dtype.isnative:
            raise TypeError(f"a GPU cannot read {self._dtype!r}. Convert it with astype")
        self._memory = _driver.Memory(self.nbytes)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def nbytes(self) -> int:
        return self.numel() * self.element_size()

    def numel(self) -> int:
        return math.prod(self._shape)

    def element_size(self) -> int:
        return self._dtype.itemsize

    def data_ptr(self) -> int:
        return self._memory.address

    @overload
    def stride(self) -> tuple[int, ...]: ...
    @overload
    def stride(self, dim: int) -> int: ...
    def stride(self, dim: int | None = None) -> int | tuple[int, ...]:
        """In elements, not bytes."""
        strides = tuple(math.prod(self._shape[axis + 1 :]) for axis in range(self.ndim))
        return strides if dim is None else strides[dim]

    def numpy(self) -> NDArray[Any]:
        """A copy on the host, made once the default stream's work is done."""
        host = np.empty(self._shape, self._dtype)
        _driver.copy(host.ctypes.data, self.data_ptr(), self.nbytes)
        return host

    def copy_(self, source: DeviceArray | ArrayLike) -> DeviceArray:
        """Take the values of an array of the same shape and type."""
        array = source if isinstance(source, DeviceArray) else np.asarray(source, order="C")
        if (array.shape, array.dtype) != (self._shape, self._dtype):
            raise ValueError(f"cannot copy {array.dtype} of shape {array.shape} into {self!r}")
        address = array.data_ptr() if isinstance(array, DeviceArray) else array.ctypes.data
        _driver.copy(self.data_ptr(), address, self.nbytes)
        return self

    def clone(self) -> DeviceArray:
        return empty_like(self).copy_(self)

    def zero_(self) -> DeviceArray:
        self._memory.clear()
        return self

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        return {
            "version": 3,
            "shape": self._shape,
            "typestr": self._dtype.str,
            "descr": self._dtype.descr,
            "strides": None,
            "data": (self.data_ptr(), False),
            "stream": _LEGACY_STREAM,
        }

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a DeviceArray cannot reach the host without a copy")
        return np.asarray(self.numpy(), dtype)

    def __reduce__(self) -> tuple[object, ...]:
        # A copy of the address alone would outlive the memory.
        return to_device, (self.numpy(),)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self._shape}, dtype={self._dtype})"


def empty(shape: int | Sequence[int], dtype: DTypeLike = np.float32) -> DeviceArray:
    return DeviceArray(shape, dtype)


def empty_like(array: DeviceArray | NDArray[Any]) -> DeviceArray:
    return DeviceArray(array.shape, array.dtype)


def zeros(shape: int | Sequence[int], dtype: DTypeLike = np.float32) -> DeviceArray:
    return DeviceArray(shape, dtype).zero_()


def to_device(values: ArrayLike) -> DeviceArray:
    """A copy of anything that NumPy can read, whatever its strides and byte order."""
    host = np.asarray(values)
    host = host.astype(host.dtype.newbyteorder("="), copy=False)
    return empty_like(host).copy_(host)
