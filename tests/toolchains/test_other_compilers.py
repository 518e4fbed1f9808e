"""Programs built by CUDA 12's nvcc, or by clang, give what those of the current nvcc give."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMPILERS = ROOT / ".deps" / "compilers"
TOOLKIT = COMPILERS / "targets" / "x86_64-linux"
CHANGED_CALLS = Path(__file__).with_name("changed_calls.cu")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not COMPILERS.exists(), reason="set-up installs them only on x86-64"),
]


@pytest.fixture
def build(warpwise, tmp_path):
    """Return `build(compiler, source, *flags)`, which gives the program's path."""

    def with_nvcc(*words):
        return warpwise("nvcc", "-arch=sm_90", *words, env={"WARPWISE_NVCC": TOOLKIT / "bin/nvcc"})

    def with_clang(*words):
        # clang includes this header of cuRAND in every source, and these use nothing of it.
        (tmp_path / "curand_mtgp32_kernel.h").touch()
        return warpwise(
            *("--driver-mode=g++", "--target=x86_64-linux-gnu", "-std=c++17", "-O2", "-w"),
            *(f"--cuda-path={TOOLKIT}", f"-B{COMPILERS}/bin", f"-I{tmp_path}"),
            # Otherwise another toolkit's headers in /usr/local/include would come first.
            *("-isystem", TOOLKIT / "include"),
            *("--cuda-gpu-arch=sm_90", "--cuda-include-ptx=all", "--no-offload-new-driver"),
            *words,
            *(f"-L{TOOLKIT}/lib", "-lcudart"),
            command=COMPILERS / "bin" / "clang-20",
        )

    def build_with(compiler, source, *flags):
        program = tmp_path / "program"
        result = {"nvcc12": with_nvcc, "clang": with_clang}[compiler](source, *flags, "-o", program)
        assert result.status == 0, result.stderr
        return program

    return build_with


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("nvcc12", ""), ("nvcc12", "--default-stream per-thread -rdc=true"), ("clang", "")],
)
def test_calls_that_cuda_13_changed(warpwise, build, compile_cuda, compiler, flags):
    current = warpwise.run("--quiet", compile_cuda(CHANGED_CALLS))
    assert current.status == 0, current.stdout
    result = warpwise.run("--quiet", build(compiler, CHANGED_CALLS, *flags.split()))
    assert (result.status, result.stdout) == (0, current.stdout)
    assert {kernel["registers_from"] for kernel in result.report["kernels"]} == {"cubin"}


@pytest.mark.parametrize(
    ("compiler", "name"), [("nvcc12", "cooperation"), ("clang", "language"), ("clang", "locks")]
)
def test_self_checking_programs_pass(warpwise, build, compiler, name):
    source = ROOT / "tests" / "programs" / f"{name}.cu"
    result = warpwise.run("--quiet", "--mode", "functional", build(compiler, source))
    assert (result.status, result.stderr) == (0, "")
    for case in re.findall(r'\{"([a-z0-9-]+)",', source.read_text()):
        assert f"{case}: cudaSuccess" in result.stdout


def test_every_function_of_cuda_12_is_exported(warpwise, build_folder):
    def functions(library):
        table = warpwise("--dynamic", "--defined-only", library, command="nm").stdout
        return set(re.findall(r" [Ti] (_*cuda\w+@@libcudart\.so\.12)", table))

    nvidias = functions(TOOLKIT / "lib" / "libcudart.so.12")
    assert len(nvidias) > 400
    assert nvidias - functions(build_folder / "lib" / "libcudart.so.12") == set()
