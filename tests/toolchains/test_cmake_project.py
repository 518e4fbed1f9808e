"""An unedited CMake project builds, and passes its CTest suite on the simulated GPU."""

import re
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).with_name("project")

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake on PATH")


def build_and_test(warpwise, *options):
    for command, words in [
        ("cmake", ["-S", PROJECT, "-B", "out", *options]),
        ("cmake", ["--build", "out"]),
        ("ctest", ["--test-dir", "out", "--output-on-failure"]),
    ]:
        result = warpwise(*words, command=command)
        assert result.status == 0, result.stdout + result.stderr
    assert re.search(r"100% tests passed.* out of 2", result.stdout)


def test_with_the_toolchain_file(warpwise, build_folder):
    build_and_test(
        warpwise,
        f"--toolchain={build_folder}/share/warpwise/toolchain.cmake",
        "-DARCHITECTURES=native",
        "-DRUNTIME=CUDA::cudart_static",
    )


@pytest.mark.slow
def test_with_only_the_compiler_and_an_emulator(warpwise):
    build_and_test(
        warpwise,
        f"-DCMAKE_CUDA_COMPILER={warpwise.path}-nvcc",
        f"-DCMAKE_CROSSCOMPILING_EMULATOR={warpwise.path};run",
        "-DARCHITECTURES=80-real",
        "-DRUNTIME=CUDA::cudart",
    )
