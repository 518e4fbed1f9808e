"""Which runtime a program gets, and the programs that cannot be simulated."""

import subprocess
import sys

import pytest

KERNEL = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n"
MAIN = "int main(void) { return 0; }"
COUNT_DEVICES = """
int cudaGetDeviceCount(int*);
int main(void) { int count = 0; cudaGetDeviceCount(&count); return count; }
"""


@pytest.fixture
def library(compile_c):
    """Return `library(name)`, a stand-in for one of NVIDIA's libraries that finds 9 GPUs."""
    text = "int cudaGetDeviceCount(int* count) { *count = 9; return 0; }"
    return lambda name: compile_c(text, name, "-shared", "-fPIC", f"-Wl,-soname,{name}")


@pytest.fixture(params=["directly", "from a script"])
def start(request, warpwise):
    """The command inspects only the first program; the loader hook must catch the others."""
    prefix = [] if request.param == "directly" else ["sh", "-c", '"$0"; true']
    return lambda program: warpwise.run(*prefix, program)


@pytest.fixture(scope="module")
def plain_nvcc(toolkit, tmp_path_factory):
    """Return `plain_nvcc(*flags)`, which builds KERNEL with NVIDIA's own nvcc."""
    folder = tmp_path_factory.mktemp("plain")
    (folder / "k.cu").write_text(KERNEL)
    nvcc = [f"{toolkit}/bin/nvcc", "-gencode", "arch=compute_90,code=sm_90", f"-L{toolkit}/lib"]
    subprocess.run([*nvcc, "-c", "k.cu"], cwd=folder, check=True)

    def link(name, *flags):
        if not (folder / name).exists():
            subprocess.run([*nvcc, "-nodlink", "k.o", *flags, "-o", name], cwd=folder, check=True)
        return folder / name

    return link


@pytest.mark.parametrize("tags", ["--disable-new-dtags", "--enable-new-dtags"])
def test_our_runtime_wins_over_rpath_and_runpath(warpwise, compile_c, library, tmp_path, tags):
    flags = [library("libcudart.so.13"), f"-Wl,{tags},-rpath,{tmp_path}"]
    program = compile_c(COUNT_DEVICES, "count", *flags)
    assert subprocess.run([program], check=False).returncode == 9
    assert warpwise.run(program).status == 1
    assert warpwise.run("sh", "-c", program, env={"LD_LIBRARY_PATH": tmp_path}).status == 1


def test_our_runtime_wins_over_dlopen_with_a_path(warpwise, library):
    code = """
import ctypes, sys
count = ctypes.c_int()
ctypes.CDLL(sys.argv[1]).cudaGetDeviceCount(ctypes.byref(count))
print(count.value)
"""
    assert warpwise.run(sys.executable, "-c", code, library("libcudart.so.13")).stdout == "1\n"


def test_other_processes_do_not_load_the_simulator(warpwise):
    maps = warpwise.run("cat", "/proc/self/maps").stdout
    assert "libc.so" in maps
    assert "libcudart" not in maps
    assert "libstdc++" not in maps


def test_a_library_with_static_thread_storage_still_loads(warpwise, compile_c):
    text = "__thread char state[3000]; char* get(void) { return state; }"
    allocator = compile_c(text, "liballoc.so", "-shared", "-fPIC", "-ftls-model=initial-exec")
    assert warpwise.run(compile_c(MAIN, "program", allocator)).status == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("libcudart.so.11.0", "stands in for libcudart.so.12 and libcudart.so.13"),
        ("libcublas.so.13", "closed NVIDIA library"),
    ],
)
def test_libraries_that_need_a_gpu_are_refused(start, compile_c, library, name, message):
    needed = library(name)
    result = start(compile_c(MAIN, "program", needed, f"-Wl,-rpath,{needed.parent}"))
    assert result.status == 125
    assert f"needs {name}" in result.stderr
    assert message in result.stderr


def test_our_driver_wins_over_the_one_that_was_linked(warpwise, compile_c, tmp_path):
    text = """int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int* count) { *count = 9; return 0; }"""
    driver = compile_c(text, "libcuda.so.1", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1")
    source = """int cuInit(unsigned), cuDeviceGetCount(int*);
int main(void) { int count = 0; cuInit(0); cuDeviceGetCount(&count); return count; }"""
    assert warpwise.run(compile_c(source, "count", driver, f"-Wl,-rpath,{tmp_path}")).status == 1


def test_probing_for_a_closed_library_is_only_a_warning(warpwise, library):
    code = """
import ctypes, sys
try:
    ctypes.CDLL(sys.argv[1])
except OSError:
    ctypes.CDLL("libcudart.so.13").cudaDeviceSynchronize()
"""
    result = warpwise.run(sys.executable, "-c", code, library("libnccl.so.2"))
    assert result.status == 0
    assert "libnccl.so.2" in result.report["warnings"][0]


def test_the_static_runtime_is_refused(start, plain_nvcc):
    result = start(plain_nvcc("static", "-Xlinker=-s"))
    assert result.status == 125
    assert "static CUDA runtime" in result.stderr
    assert "warpwise nvcc" in result.stderr


def test_a_program_with_no_ptx_is_refused(warpwise, plain_nvcc):
    result = warpwise.run(plain_nvcc("no-ptx", "-cudart=none", "-Xlinker=-l:libcudart.so.13"))
    assert result.status == 125
    assert "no PTX" in result.stderr
    assert "warpwise nvcc" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("echo no first line\n", "#! line"),
        ("#!/bin/sh\r\ntrue\r\n", "CRLF"),
        (b"\x7fELF\x02\x01\x01 cut short", "not a program for this machine"),
    ],
)
def test_files_that_cannot_start_are_explained(warpwise, script, text, message):
    result = warpwise.run(script(text))
    assert result.status == 125
    assert message in result.stderr


def test_a_file_that_is_not_executable_is_explained(warpwise, tmp_path):
    (tmp_path / "notes\x1b[2J").write_text("")
    result = warpwise.run("notes\x1b[2J")
    assert result.status == 125
    assert "notes\\x1b[2J: it is not executable" in result.stderr
