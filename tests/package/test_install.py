"""`cmake --install`, and the files that describe the packages."""

import re
import tomllib
from pathlib import Path

import pins
from warpwise import __version__

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = r"""
#include <cstdio>
__global__ void greet() { printf("from thread %u\n", threadIdx.x); }
int main() { greet<<<1, 1>>>(); return cudaDeviceSynchronize(); }
"""


def test_a_staged_installation_runs_a_program(shell, build_folder, compile_cuda, tmp_path):
    shell("cmake", "--install", build_folder, "--prefix", "/opt/w", env={"DESTDIR": tmp_path})
    prefix = tmp_path / "opt/w"
    command = prefix / "bin/warpwise"
    assert shell(command, "--version") == f"warpwise {__version__}\n"
    assert shell(command, "run", "--quiet", compile_cuda(PROGRAM)) == "from thread 0\n"
    # No library is where the loader or a linker would take it for NVIDIA's.
    assert {path.name for path in (prefix / "lib").iterdir()} == {"cmake", "warpwise"}


def test_another_project_gets_the_headers_with_nothing_built(shell, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(user LANGUAGES NONE)
        add_subdirectory("{ROOT}" warpwise)
        get_target_property(folder warpwise::headers INTERFACE_INCLUDE_DIRECTORIES)
        get_directory_property(targets DIRECTORY "{ROOT}" BUILDSYSTEM_TARGETS)
        message("<${{folder}}> <${{targets}}> <${{CMAKE_CXX_COMPILER}}>")""")
    assert f"<{ROOT}/include> <> <>" in shell("cmake", "-S", tmp_path, "-B", tmp_path / "out")


def test_the_two_wheels_agree_with_each_other_and_with_set_up():
    whole, alone = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]["optional-dependencies"]
        for folder in (ROOT, ROOT / "python")
    )
    assert alone.items() <= whole.items()
    assert whole["firmware"] == list(pins.CROSS_COMPILER)
    assert pins.CROSS_COMPILER[0] in (ROOT / "scripts/firmware.py").read_text()
    release = re.fullmatch(r"cuda-toolkit.*==(.*)\*", whole["nvcc"][0])[1]
    assert pins.CUDA[0].startswith(f"nvidia-cuda-nvcc=={release}")


def test_the_toolchain_has_a_runtime_for_a_toolkit_from_pip(shell, build_folder, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(user LANGUAGES NONE)
        set(CMAKE_SYSTEM_PREFIX_PATH "")
        find_library(runtime cudart NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_ENVIRONMENT_PATH)
        message("<${runtime}>")""")
    toolchain = f"--toolchain={build_folder}/share/warpwise/toolchain.cmake"
    assert f"<{build_folder}/lib/link/libcudart.so>" in shell("cmake", ".", toolchain, cwd=tmp_path)
