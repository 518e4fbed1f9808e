"""Lets Triton's tensor descriptors, which expect PyTorch's tensors, hold other arrays."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from warpwise._hooks.triton_arguments import taking_numpy_arrays


@dataclass(frozen=True)
class _ElementType:
    """What a descriptor asks of PyTorch's types."""

    name: str
    itemsize: int
    is_floating_point: bool

    def __str__(self) -> str:
        return self.name


def _checking_any_array(check: Callable[[Any], None]) -> Callable[[Any], None]:
    """While a descriptor checks itself, its array has a stand-in that answers as a tensor would."""

    def adapted(descriptor: Any) -> None:
        numpy, base = sys.modules.get("numpy"), descriptor.base
        if numpy is None or not isinstance(getattr(base, "dtype", None), numpy.dtype):
            return check(descriptor)
        address = base.ctypes.data if isinstance(base, numpy.ndarray) else base.data_ptr()
        # By name, since NumPy does not count the types of ml_dtypes as floating.
        dtype = _ElementType(base.dtype.name, base.dtype.itemsize, "float" in base.dtype.name)
        descriptor.base = SimpleNamespace(data_ptr=lambda: address, dtype=dtype, shape=base.shape)
        try:
            return check(descriptor)
        finally:
            descriptor.base = base

    return adapted


def adapt_descriptors(module: Any) -> None:
    for name, kind in vars(module).items():
        if name.startswith("TensorDescriptor") and hasattr(kind, "__post_init__"):
            kind.__post_init__ = _checking_any_array(kind.__post_init__)
            if hasattr(kind, "from_tensor"):
                kind.from_tensor = staticmethod(taking_numpy_arrays(kind.from_tensor))


def adapt_ragged(module: Any) -> None:
    module.create_ragged_descriptor = taking_numpy_arrays(module.create_ragged_descriptor)
