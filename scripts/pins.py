"""The exact version of everything that set-up installs. Dependencies are listed, not resolved."""

# From PyPI.
BUILD_TOOLS = ("cmake==3.31.10", "ninja==1.13.0")
CUDA = (
    "nvidia-cuda-nvcc==13.0.88",
    "nvidia-nvvm==13.0.88",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-cuda-runtime==13.0.96",
    "nvidia-cuda-cccl==13.0.85",
    "nvidia-cuda-profiler-api==13.0.85",
    "nvidia-cuda-nvrtc==13.0.88",
    "nvidia-nvjitlink==13.0.88",
    "nvidia-curand==10.4.0.35",
    "nvidia-nvtx==13.0.85",
)
PYTEST = (
    "pytest==8.4.2",
    "pytest-xdist==3.9.0",
    "execnet==2.1.2",
    "iniconfig==2.3.1",
    "packaging==26.4",
    "pluggy==1.7.0",
    "pygments==2.21.1",
)
LINTERS = (
    "clang-format==14.0.6",
    "clang-tidy==22.1.8",
    "ruff==0.15.22",
    "mypy==1.19.1",
    "librt==0.17.0",
    "mypy-extensions==1.2.0",
    "numpy==2.4.6",
    "pathspec==1.1.1",
    "typing-extensions==4.16.0",
)
PLOTTING = (
    "matplotlib==3.11.2",
    "contourpy==1.3.3",
    "cycler==0.12.1",
    "fonttools==4.69.1",
    "kiwisolver==1.5.1",
    "numpy==2.4.6",
    "packaging==26.4",
    "pillow==13.0.0",
    "pyparsing==3.3.4",
    "python-dateutil==4.0.0",
    "tzdata==2026.6",
)
# What the slow tests of python/ run: a download of 600 MB.
PYTHON_CLIENTS = (
    "triton==3.9.0",
    "numba-cuda==0.30.4",
    "cuda-bindings==13.5.1",
    "cuda-core==1.3.1",
    "cuda-pathfinder==1.10.2",
    "llvmlite==0.50.0",
    "numba==0.68.1",
    "numpy==2.4.6",
    "nvidia-cuda-nvrtc==13.0.88",
    "nvidia-cuda-runtime==13.0.96",
    "nvidia-nvjitlink==13.0.88",
    "nvidia-nvvm==13.0.88",
    "packaging==26.4",
)
# Holds clang and lld 20.1, which build the firmware of the QuCo unit.
CROSS_COMPILER = ("ziglang==0.15.2",)
CONDA_CLIENT = ("py-rattler==0.23.2",)

# From conda-forge.
LIBRARIES = (
    "cli11==2.7.2",
    "doctest==2.5.2",
    "fmt==12.2.0",
    "libhwy==1.4.0",
    "lz4-c==1.10.0",
    "nlohmann_json==3.12.0",
    "tomlplusplus==3.3.0",
    "zstd==1.5.7",
)
# CUDA 12's nvcc and clang, whose programs the slow tests run. For x86-64.
OTHER_COMPILERS = (
    "cuda-cccl_linux-64==12.9.27",
    "cuda-crt-dev_linux-64==12.9.86",
    "cuda-crt-tools==12.9.86",
    "cuda-cudart-dev_linux-64==12.9.79",
    "cuda-cudart-static_linux-64==12.9.79",
    "cuda-cudart_linux-64==12.9.79",
    "cuda-nvcc-dev_linux-64==12.9.86",
    "cuda-nvcc-impl==12.9.86",
    "cuda-nvcc-tools==12.9.86",
    "cuda-nvvm-dev_linux-64==12.9.86",
    "cuda-nvvm-impl==12.9.86",
    "cuda-nvvm-tools==12.9.86",
    "clang-20==20.1.8",
    "icu==78.3",
    "libclang-cpp20.1==20.1.8",
    "libgcc==16.2.0",
    "libiconv==1.18",
    "libllvm20==20.1.8",
    "liblzma==5.8.3",
    "libstdcxx==16.2.0",
    "libxml2-16==2.15.4",
    "libzlib==1.3.2",
    "zstd==1.5.7",
)
# PyTorch's CPU build, which PyPI lacks, and the Python that it needs. For x86-64.
PYTORCH = (
    "pytorch==2.10.0 cpu_generic_py311*",
    "libtorch==2.10.0 cpu_generic*",
    "python==3.11.17",
    "bzip2==1.0.8",
    "fmt==12.1.0",
    "libabseil==20260107.1",
    "libblas==3.11.0 *openblas",
    "libcblas==3.11.0 *openblas",
    "libexpat==2.8.5",
    "libffi==3.7.0",
    "libgcc==16.2.0",
    "libgfortran5==16.2.0",
    "liblapack==3.11.0 *openblas",
    "liblzma==5.8.3",
    "libopenblas==0.3.34 openmp*",
    "libprotobuf==6.33.5",
    "libstdcxx==16.2.0",
    "libuuid==2.42.4",
    "libuv==1.52.1",
    "libzlib==1.3.2",
    "llvm-openmp==23.1.3",
    "_openmp_mutex==4.5 *llvm",
    "mpmath==1.3.0",
    "openssl==3.6.5",
    "sleef==3.9.0",
    "sympy==1.14.0",
    "typing_extensions==4.16.0",
)
