"""Explains the failure of packages that have NVIDIA's static runtime linked in."""

import functools
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from warpwise import _driver
from warpwise.errors import warn_once

# These answer without starting the runtime.
_HARMLESS = ("cudaGetErrorName", "cudaGetErrorString")


def _explained(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        warn_once(
            "cuda.bindings.runtime has NVIDIA's static CUDA runtime linked in, which works only "
            "with a real GPU. Use cuda.bindings.driver or cuda.core in its place"
        )
        return function(*arguments, **keywords)

    return call


def adapt_bindings(runtime: Any) -> None:
    for name, value in list(vars(runtime).items()):
        is_function = callable(value) and not isinstance(value, type)
        if is_function and name.startswith("cuda") and name not in _HARMLESS:
            setattr(runtime, name, _explained(value))

    def version() -> tuple[object, int]:
        return runtime.cudaError_t.cudaSuccess, _driver.version()

    runtime.cudaDriverGetVersion = runtime.cudaRuntimeGetVersion = version
    runtime.getLocalRuntimeVersion = version


def check_cupy(cupy: ModuleType) -> None:
    """Before it runs, since importing it may already fail, on a closed library."""
    extensions = Path(cupy.__path__[0]).parent.glob("cupy_backends/cuda/api/runtime.*so")
    if any(b"libcudart.so" not in path.read_bytes() for path in extensions):
        warn_once(
            "this CuPy has NVIDIA's static CUDA runtime linked in, which works only with a real "
            "GPU, so it will fail. cuda.core runs the source of a RawKernel, and "
            "warpwise.to_device or numba.cuda.to_device gives arrays"
        )
