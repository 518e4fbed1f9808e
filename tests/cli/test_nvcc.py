"""`warpwise nvcc` and warpwise-nvcc."""

import os
import re
import shutil

import pytest

SOURCE = "__global__ void k() {}\nint main() { k<<<3, 1>>>(); return cudaDeviceSynchronize(); }\n"
PROJECT = """cmake_minimum_required(VERSION 3.18)
project(app LANGUAGES CUDA)
add_executable(app k.cu)
set_target_properties(app PROPERTIES CUDA_ARCHITECTURES 80-real)
"""


@pytest.fixture(autouse=True)
def source(tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-arch=sm_90", {"90"}),
        (
            "-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a",
            {"80", "90a"},
        ),
        ("--gpu-architecture compute_86 -code sm_86", {"86"}),
        ("--options-file options", {"89"}),
    ],
)
def test_ptx_is_kept(warpwise, tmp_path, flags, expected):
    (tmp_path / "options").write_text("--generate-code=arch=compute_89,code=[sm_89]\n")
    result = warpwise("nvcc", "--dryrun", "-c", *flags.split(), "k.cu")
    assert set(re.findall(r"kind=ptx,sm=(\w+)", result.stderr)) == expected


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="a real GPU would answer")
@pytest.mark.parametrize("flags", ["-arch=native", "--gpu-architecture native"])
def test_with_no_gpu_native_is_the_default_gpu(warpwise, flags):
    result = warpwise("nvcc", "--dryrun", "-c", *flags.split(), "k.cu")
    assert set(re.findall(r"kind=ptx,sm=(\w+)", result.stderr)) == {"90"}
    assert "warning" not in result.stderr


def test_other_outputs_and_statuses_are_nvccs(warpwise):
    assert "NVIDIA (R) Cuda compiler driver" in warpwise("nvcc", "--version").stdout
    assert warpwise("nvcc", "--dryrun", "-cubin", "-arch=sm_90", "k.cu").status == 0
    result = warpwise("nvcc", "--no-such-option")
    assert result.status == 1
    assert result.stderr.count("no-such-option") == 1


def test_the_program_links_nvidias_shared_runtime(warpwise):
    flags = [
        "-cudart=static",
        "-lcudart_static",
        "-rdc=true",
        "-gencode=arch=compute_90,code=sm_90",
    ]
    result = warpwise("nvcc", *flags, "k.cu", "-o", "k")
    assert (result.status, result.stderr) == (0, "")
    libraries = warpwise("k", command="ldd").stdout
    runtime = re.search(r"libcudart.so.13 => (.*) \(", libraries)[1]
    assert not runtime.startswith(str(warpwise.path.parent.parent))
    assert warpwise.run("./k").report["kernels"][0]["grid"] == [3, 1, 1]


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake on PATH")
def test_cmake_accepts_warpwise_nvcc(warpwise, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    compiler = f"-DCMAKE_CUDA_COMPILER={warpwise.path}-nvcc"
    for words in [["-B", "out", compiler], ["--build", "out"]]:
        result = warpwise(*words, command="cmake")
        assert result.status == 0, result.stdout + result.stderr
        assert "failed" not in result.stdout
    assert warpwise.run("out/app").report["kernels"][0]["grid"] == [3, 1, 1]


@pytest.mark.parametrize("kind", ["link", "script"])
def test_an_nvcc_that_leads_back_to_us_is_passed_over(warpwise, script, kind):
    nvcc = script(f'#!/bin/sh\nexec "{warpwise.path}" nvcc "$@"\n', "bin/nvcc")
    if kind == "link":
        nvcc.unlink()
        nvcc.symlink_to(f"{warpwise.path}-nvcc")
    env = {"WARPWISE_NVCC": nvcc, "PATH": f"{nvcc.parent}:{os.environ['PATH']}"}
    assert "Cuda compiler driver" in warpwise("--version", command=nvcc, env=env).stdout


def test_a_bad_choice_of_nvcc_is_explained(warpwise, script):
    old = script("#!/bin/sh\necho '#$ TOP=/opt/cuda'; echo '#$ gcc -D__CUDACC_VER_MAJOR__=11 '\n")
    for nvcc, message in [("/no/nvcc", "not an executable file"), (old, "belongs to CUDA 11")]:
        result = warpwise("nvcc", "k.cu", env={"WARPWISE_NVCC": nvcc})
        assert result.status == 125
        assert message in result.stderr
