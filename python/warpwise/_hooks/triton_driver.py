"""Points Triton at the simulated GPU, whether or not PyTorch is installed."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from warpwise import _driver
from warpwise._hooks import device_interface, host_memory, triton_arguments, triton_timing

_DEFAULT_STREAM = 0
_INLINE_ASSEMBLY = re.compile(rb"// begin inline asm.*?// end inline asm", re.DOTALL)
_LOCATION = re.compile(rb"^[ \t]*\.loc\s.*", re.MULTILINE)


def _without_lines_inside_assembly(ptx: bytes) -> bytes:
    """Leave inline assembly on the line of the statement that it came from.

    LLVM counts the assembly's lines on from there, as if they were written in the source file.
    Triton's are not, so those numbers fall on unrelated Python.
    """
    return _INLINE_ASSEMBLY.sub(lambda block: _LOCATION.sub(b"", block[0]), ptx)


def _register_ptx(
    _module: object, _function: object, _name: str, files: Mapping[str, str], *_: object
) -> None:
    # Triton's cubins hold PTX too, but without the source lines.
    by_suffix = {Path(name).suffix: Path(path) for name, path in files.items()}
    if {".cubin", ".ptx"} <= by_suffix.keys():
        ptx = _without_lines_inside_assembly(by_suffix[".ptx"].read_bytes())
        _driver.register_ptx(by_suffix[".cubin"].read_bytes(), [ptx])


def adapt_knobs(knobs: Any) -> None:
    hooks = getattr(getattr(knobs, "runtime", None), "kernel_load_start_hook", None)
    if hooks is not None:
        hooks.add(_register_ptx)


def adapt_jit(jit: Any) -> None:
    jit.JITFunction.run = triton_arguments.taking_numpy_arrays(jit.JITFunction.run)


def adapt_driver(nvidia: Any) -> None:
    """Runs before Triton looks in the module for its driver class."""
    libraries = Path(os.environ["WARPWISE_DRIVER"]).parent
    nvidia.libcuda_dirs = lambda: [str(libraries), str(libraries / "link")]

    class CudaLauncher(nvidia.CudaLauncher):  # type: ignore[misc]
        def __call__(self, *arguments: Any) -> None:
            with triton_arguments.on_device(arguments) as moved, _scratch_on_device():
                super().__call__(*moved)

    class CudaDriver(nvidia.CudaDriver):  # type: ignore[misc]
        def __init__(self) -> None:
            # The base class would take these from PyTorch.
            self.utils = nvidia.CudaUtils()
            self.launcher_cls = CudaLauncher
            self.get_device_capability = device_interface.get_device_capability
            self.get_current_device = device_interface.current_device
            self.set_current_device = device_interface.set_device
            self.get_current_stream = lambda _device: _DEFAULT_STREAM

        @staticmethod
        def is_active() -> bool:
            return True

        def get_device_interface(self) -> object:
            return device_interface

        def get_benchmarker(self) -> object:
            return triton_timing.time_configuration

        def get_empty_cache_for_benchmark(self) -> triton_timing.CacheFiller:
            return triton_timing.cache_filler()

        def clear_cache(self, filler: triton_timing.CacheFiller) -> None:
            filler.clear()

    nvidia.CudaDriver = CudaDriver


@contextmanager
def _scratch_on_device() -> Iterator[None]:
    """A script's `triton.set_allocator` may give memory of the host's too."""
    from triton.runtime._allocation import _allocator

    allocator = _allocator.get()

    def allocate(size: int, alignment: int, stream: int | None) -> object:
        given = allocator(size, alignment, stream)
        return given if host_memory.locate(given) is None else _driver.Memory(size)

    token = _allocator.set(allocate)
    try:
        yield
    finally:
        _allocator.reset(token)
