"""Adapts the packages that a script imports, as it imports them.

Every Python below `warpwise run` runs this, so it imports nothing that Python has not already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# The module of this folder, and its function, that is given a module just before it runs...
_BEFORE = {
    "cupy": ("static_runtime", "check_cupy"),
    "torch": ("torch_build", "require_cpu_build"),
}
# ...and just after.
_AFTER = {
    "cuda.bindings.nvjitlink": ("cuda_bindings", "adapt_nvjitlink"),
    "cuda.bindings.nvrtc": ("cuda_bindings", "adapt_nvrtc"),
    "cuda.bindings.runtime": ("static_runtime", "adapt_bindings"),
    "cuda.core": ("cuda_core", "adapt"),
    "numba.cuda.codegen": ("numba_cuda", "adapt_codegen"),
    "numba.cuda.cudadrv.nvvm": ("numba_cuda", "adapt_nvvm"),
    "numba.cuda.decorators": ("numba_cuda", "adapt_decorators"),
    "torch": ("torch_tensors", "adapt"),
    "triton.backends.nvidia.driver": ("triton_driver", "adapt_driver"),
    "triton.experimental.gluon.nvidia.hopper": ("triton_descriptors", "adapt_descriptors"),
    "triton.knobs": ("triton_driver", "adapt_knobs"),
    "triton.runtime.autotuner": ("triton_timing", "adapt_autotuner"),
    "triton.runtime.jit": ("triton_driver", "adapt_jit"),
    "triton.testing": ("triton_timing", "adapt_testing"),
    "triton.tools.ragged_tma": ("triton_descriptors", "adapt_ragged"),
    "triton.tools.tensor_descriptor": ("triton_descriptors", "adapt_descriptors"),
}


def _run_hook(hooks: dict[str, tuple[str, str]], name: str, module: "ModuleType") -> None:
    if name in hooks:
        file, function = hooks[name]
        getattr(__import__(f"{__name__}.{file}", fromlist=[function]), function)(module)


class _Loader:
    """Stands in for a module's loader, until the module runs."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        name = self._spec.name
        self._spec.loader = module.__loader__ = self._loader
        _run_hook(_BEFORE, name, module)
        self._loader.exec_module(module)
        _run_hook(_AFTER, name, module)


class _Finder:
    def __init__(self) -> None:
        # Other finders, such as numba-cuda's, also ask all the rest, and so come back here.
        self._finding: set[str] = set()

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if (name not in _BEFORE and name not in _AFTER) or name in self._finding:
            return None
        self._finding.add(name)
        try:
            others = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        finally:
            self._finding.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            loader: Any = _Loader(spec)
            spec.loader = loader
        return spec


def attach() -> None:
    """Adapt Triton and the others when they are imported. Outside `warpwise run`, do nothing.

    Python calls this as it starts, unless it was given -E, -I or -S.
    """
    if "WARPWISE_DRIVER" in os.environ and not any(type(f) is _Finder for f in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
