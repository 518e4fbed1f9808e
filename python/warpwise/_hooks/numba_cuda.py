"""Gives numba-cuda's kernels source lines. Their PTX comes through cuda.core's linker."""

import functools
from typing import Any

from warpwise._hooks import linking


def adapt_decorators(decorators: Any) -> None:
    jit = decorators.jit

    @functools.wraps(jit)
    def jit_with_lines(*arguments: Any, **keywords: Any) -> Any:
        debug = keywords.get("debug")
        if not (decorators.config.CUDA_DEBUGINFO_DEFAULT if debug is None else debug):
            keywords.setdefault("lineinfo", True)
        return jit(*arguments, **keywords)

    decorators.jit = jit_with_lines


def adapt_nvvm(nvvm: Any) -> None:
    """With lines on both sides, LTO refuses to link numba's IR to NVRTC's unless a flag agrees."""
    add_module = nvvm.CompilationUnit.add_module

    @functools.wraps(add_module)
    def add_as_nvrtc_would(unit: object, buffer: bytes, *arguments: Any, **keywords: Any) -> Any:
        agreed = buffer.replace(b'i32 2, !"Debug Info Version"', b'i32 1, !"Debug Info Version"')
        return add_module(unit, agreed, *arguments, **keywords)

    nvvm.CompilationUnit.add_module = add_as_nvrtc_would


def adapt_codegen(codegen: Any) -> None:
    get_cufunc = codegen.CUDACodeLibrary.get_cufunc

    @functools.wraps(get_cufunc)
    def get_relinked(library: Any) -> Any:
        # A cubin from `cache=True` or a pickle was linked by another process.
        if not library._cufunc_cache:
            for target, cubin in list(library._cubin_cache.items()):
                if not linking.is_registered(bytes(getattr(cubin, "code", cubin))):
                    del library._cubin_cache[target]
        return get_cufunc(library)

    codegen.CUDACodeLibrary.get_cufunc = get_relinked
