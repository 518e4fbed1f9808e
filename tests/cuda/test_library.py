"""The runtime as a shared library, and as part of a process."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def ours(build_folder):
    return build_folder / "lib" / "libcudart.so.13"


@pytest.fixture(scope="session")
def nvidias(build_folder):
    cache = (build_folder / "CMakeCache.txt").read_text()
    return re.search(r"^WARPWISE_NVIDIA_RUNTIME:INTERNAL=(.*)", cache, re.MULTILINE)[1]


@pytest.fixture(scope="session")
def linked(compile_cuda):
    return compile_cuda(HERE / "process.cu", HERE / "other_file.cu", "-rdc=true")


def exports(library):
    command = ["nm", "--dynamic", "--defined-only", "--format=just-symbols", library]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_it_exports_what_nvidias_does_with_the_same_version(ours, nvidias):
    public = {name for name in exports(ours) if not name.endswith("warpwise_private")}
    assert public == exports(nvidias) | {"warpwiseQucoConfigure@@libcudart.so.13"}


def test_the_driver_exports_what_nvidias_stub_does(ours, nvidias):
    stub = Path(nvidias).parent / "stubs" / "libcuda.so"
    if not stub.exists():
        pytest.skip("this toolkit has no stub of the driver")
    assert exports(stub) - exports(ours.with_name("libcuda.so.1")) == set()


@pytest.mark.parametrize("name", ["libcudart.so.13", "libcudart.so.12", "libcuda.so.1"])
def test_no_symbol_is_left_for_a_later_call_to_miss(ours, name):
    """dlopen with RTLD_NOW would fail for one that lazy binding never meets."""
    command = ["ldd", "--function-relocs", ours.with_name(name)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "undefined symbol" not in done.stdout + done.stderr


def test_errors_have_nvidias_names_and_its_well_known_words(ours, nvidias):
    def answers(path, function, codes):
        call = getattr(ctypes.CDLL(str(path)), function)
        call.restype = ctypes.c_char_p
        return [call(code) for code in codes]

    well_known = [0, 1, 2, 9, 12, 13, 21, 98, 100, 101, 400, 600, 700, 701, 710, 716, 719, 801]
    for function, codes in [("cudaGetErrorName", range(1001)), ("cudaGetErrorString", well_known)]:
        assert answers(ours, function, codes) == answers(nvidias, function, codes)


def test_a_missing_call_and_its_twin_name_themselves(warpwise, ours):
    script = (
        f"import ctypes; cuda = ctypes.CDLL({str(ours)!r});"
        "print(cuda.cudaSignalExternalSemaphoresAsync_ptsz(0, 0, 0, 0), "
        "cuda.cudaGetLastError(), cuda.cudaGetLastError())"
    )
    result = warpwise.run(sys.executable, "-c", script)
    assert (result.status, result.stdout) == (125, "801 801 0\n")
    assert "does not support cudaSignalExternalSemaphoresAsync" in result.stderr


def test_output_is_in_order_and_work_left_at_exit_runs(warpwise, linked):
    result = warpwise.run(linked, "print")
    assert result.status == 0, result.stderr
    assert result.stdout == "host before\ndevice 20\nhost after\ndevice 30\ndevice 40\n"
    assert [kernel["name"] for kernel in result.report["kernels"]] == ["say(int)"] * 3
    assert result.report["host"]["deterministic"]


def test_launches_can_be_made_to_block(warpwise, linked):
    result = warpwise.run(linked, "print", env={"CUDA_LAUNCH_BLOCKING": 1})
    assert result.stdout.startswith("device 20\nhost before\n")


def test_a_failed_assert_goes_to_standard_error(warpwise, linked):
    result = warpwise.run("--quiet", linked, "assert")
    assert (result.status, result.stdout) == (0, "cudaErrorAssert\n")
    assert "Assertion `value == 1` failed.\n" in result.stderr


def test_the_heap_is_untouched_until_the_first_call(warpwise, compile_cuda):
    # Polybench, for one, adds into arrays from malloc that it never clears.
    program = compile_cuda(r"""
        #include <cstdio>
        #include <cstdlib>
        __global__ void nothing() {}
        int main() {
          int dirty = 0;
          for (int array = 0; array < 16; ++array) {
            const volatile int* words = static_cast<int*>(malloc(16384));
            for (int word = 0; word < 4096; ++word) dirty += words[word] != 0;
          }
          nothing<<<1, 1>>>();
          printf("%d %d\n", dirty, cudaDeviceSynchronize());
        }""")
    assert warpwise.run(program).stdout == "0 0\n"
