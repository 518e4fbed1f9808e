"""Finds the host's arrays among the arguments of a Triton kernel."""

import copy
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from warpwise._hooks import host_memory


@dataclass(frozen=True)
class _Pointer:
    address: int
    dtype: object

    def data_ptr(self) -> int:
        return self.address


def _replace_arrays(value: Any, replace: Callable[[Any], Any]) -> Any:
    """Apply `replace` to a value, a tuple's members, or the array inside one of Triton's types."""
    if isinstance(value, tuple):
        members = [_replace_arrays(member, replace) for member in value]
        if all(new is old for new, old in zip(members, value, strict=True)):
            return value
        return type(value)(*members) if hasattr(value, "_fields") else tuple(members)
    # Tensor descriptors, and the result of triton.reinterpret.
    wraps = any(kind.__module__.startswith("triton.") for kind in type(value).__mro__)
    if wraps and "base" in getattr(value, "__dict__", ()):
        base = replace(value.base)
        if base is not value.base:
            value = copy.copy(value)
            value.base = base
        return value
    return replace(value)


def _with_tensor_methods(argument: Any) -> Any:
    """Triton tells a pointer from other arguments by methods that NumPy's arrays lack."""
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return argument
    from warpwise._hooks.numpy_tensor import NumpyTensor

    def view(value: Any) -> Any:
        return value.view(NumpyTensor) if isinstance(value, numpy.ndarray) else value

    return _replace_arrays(argument, view)


def taking_numpy_arrays(run: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(run)
    def adapted(*arguments: Any, **keywords: Any) -> Any:
        adapt = _with_tensor_methods
        return run(*adapt(arguments), **{k: adapt(v) for k, v in keywords.items()})

    return adapted


@contextmanager
def on_device(arguments: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """The arguments for one launch. If any is the host's, the launch is waited for."""
    places: dict[int, tuple[int, host_memory.Buffer]] = {}

    def note(value: Any) -> Any:
        if place := host_memory.locate(value):
            places[id(value)] = place
        return value

    original = _replace_arrays(tuple(arguments), note)
    if not places:
        yield original
        return
    with host_memory.mirrored(list(places.values())) as addresses:
        moved = dict(zip(places, addresses, strict=True))

        def move(value: Any) -> Any:
            return _Pointer(moved[id(value)], value.dtype) if id(value) in moved else value

        yield _replace_arrays(original, move)
