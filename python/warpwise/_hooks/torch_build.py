"""Refuses PyTorch's CUDA build before its libraries fail to load."""

from pathlib import Path
from types import ModuleType


def require_cpu_build(torch: ModuleType) -> None:
    if any(Path(folder, "lib", "libtorch_cuda.so").exists() for folder in torch.__path__):
        raise ImportError(
            "this is PyTorch's CUDA build, which needs cuBLAS and other closed libraries that "
            "warpwise cannot simulate. Install PyTorch's CPU build in its place: warpwise then "
            'provides device="cuda" for Triton\'s kernels. Or pass them NumPy arrays, or '
            "warpwise.to_device(array). See docs/python.md",
            name="torch",
        )
