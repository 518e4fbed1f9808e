"""Programs that use only the driver, and the forms of code that it loads."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("driver_api")
HOST_ONLY = ("-x", "c++", "-lcuda")

CALLEE = "__device__ int triple(int x) { return 3 * x; }\n"
CALLER = (
    "extern __device__ int triple(int);\n"
    'extern "C" __global__ void k(int* p) { *p = triple(*p + 5); }\n'
)

# Loads each file, from memory and by its name, and prints the code and what `k` makes of a zero.
LOAD = """
import ctypes as c, pathlib, sys
cuda = c.CDLL("libcuda.so.1")
context, module, kernel, word = c.c_void_p(), c.c_void_p(), c.c_void_p(), c.c_void_p()
cuda.cuInit(0)
cuda.cuCtxCreate_v2(c.byref(context), 0, 0)
cuda.cuMemAllocHost_v2(c.byref(word), c.c_size_t(4))
for argument in sys.argv[1:]:
    name, _, ptx = argument.partition("=")
    image = pathlib.Path(name).read_bytes()
    if ptx:
        text = pathlib.Path(ptx).read_bytes()
        assert cuda.warpwiseRegisterPtx(image, c.c_size_t(len(image)), text) == 0
    result = cuda.cuModuleLoad(c.byref(module), name.encode())
    c.memset(word, 0, 4)
    if result == 0:
        assert cuda.cuModuleLoadData(c.byref(module), image) == 0
        cuda.cuModuleGetFunction(c.byref(kernel), module, b"k")
        cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, c.byref(c.pointer(word)), None)
        cuda.cuCtxSynchronize()
    print(result, c.c_int.from_address(word.value).value)
"""


@pytest.fixture(scope="session")
def toolkit(build_folder):
    cache = (build_folder / "CMakeCache.txt").read_text()
    runtime = Path(re.search(r"^WARPWISE_NVIDIA_RUNTIME:INTERNAL=(.*)", cache, re.MULTILINE)[1])
    return next(folder for folder in runtime.parents if (folder / "bin" / "ptxas").exists())


def nvcc(warpwise, tmp_path, source, output, *flags):
    (tmp_path / "k.cu").write_text(source)
    result = warpwise("nvcc", *flags, "k.cu", "-o", output)
    assert result.status == 0, result.stderr
    return output


def passes(result):
    assert (result.status, result.stdout) == (0, ""), result.stderr
    return result


@pytest.mark.parametrize("mode", ["timing", "functional"])
def test_contexts_streams_and_entry_points(warpwise, compile_cuda, mode):
    program = compile_cuda(PROGRAMS / "contexts.cu", "-lcuda")
    warnings = passes(warpwise.run("--devices", 2, "--mode", mode, program)).report["warnings"]
    assert "cuMemAlloc failed: this thread has no current context" in warnings
    assert any(text.startswith("cuStreamQuery failed: the stream") for text in warnings)
    assert not any(text.startswith("cuda") for text in warnings)


def test_memory(warpwise, compile_cuda):
    passes(warpwise.run(compile_cuda(PROGRAMS / "memory.cu", *HOST_ONLY)))


def test_calls_that_pass_to_the_runtime(warpwise, compile_cuda):
    program = compile_cuda(PROGRAMS / "forwards.cu", *HOST_ONLY)
    warnings = passes(warpwise.run("--devices", 2, program)).report["warnings"]
    assert sum("ulimit -f" in text for text in warnings) == 2


def test_graph_calls_that_pass_to_the_runtime(warpwise, compile_cuda):
    passes(warpwise.run("--devices", 2, compile_cuda(PROGRAMS / "graph_forwards.cu", *HOST_ONLY)))


def test_a_managed_pool_needs_concurrent_access(warpwise):
    script = (
        "import ctypes as c; cuda = c.CDLL('libcuda.so.1'); cuda.cuInit(0)\n"
        "print(cuda.cuMemGetDefaultMemPool(c.byref(c.c_void_p()), (c.c_int * 2)(), 2))"
    )
    results = [warpwise.run("--gpu", g, sys.executable, "-c", script) for g in ("h100", "gtx480")]
    assert [(result.status, result.stdout) for result in results] == [(0, "0\n"), (0, "801\n")]


def test_modules_links_and_launches(warpwise, compile_cuda, tmp_path):
    def build(source, output, *flags):
        return nvcc(warpwise, tmp_path, source, output, "-arch=sm_90", "-rdc=true", *flags)

    inputs = [
        build(CALLER, "caller.ptx", "-ptx"),
        build(CALLEE, "callee.cubin", "-cubin", "-lineinfo"),
        build(CALLEE, "callee.ptx", "-ptx"),
        build(CALLEE, "callee.fatbin", "-fatbin"),
        build(CALLEE, "callee.o", "-c"),
        "callee.a",
    ]
    subprocess.run(["ar", "rcs", "callee.a", "callee.o"], cwd=tmp_path, check=True)
    result = passes(warpwise.run(compile_cuda(PROGRAMS / "code.cu", *HOST_ONLY), *inputs))
    assert result.report["kernels"][-1]["block"] == [7, 1, 1]


def test_cubins_load_if_their_ptx_is_known(warpwise, tmp_path, toolkit):
    def assemble(source, output, *flags):
        ptxas = toolkit / "bin" / "ptxas"
        subprocess.run([ptxas, *flags, source, "-o", output], cwd=tmp_path, check=True)
        return (tmp_path / output).read_bytes()

    nvcc(warpwise, tmp_path, CALLEE + CALLER, "k.ptx", "-arch=sm_80", "-ptx", "-lineinfo")
    whole = assemble("k.ptx", "lines.cubin", "-arch=sm_90")
    assemble("k.ptx", "older.cubin", "-arch=sm_80")
    bare = re.sub(r"(?m)^\s*\.(loc|file)\s.*", "", (tmp_path / "k.ptx").read_text())
    (tmp_path / "bare.ptx").write_text(bare)
    assemble("bare.ptx", "bare.cubin", "-arch=sm_90")
    (tmp_path / "cut.cubin").write_bytes(whole[: len(whole) // 2])
    saved = b"\xef\xbb\xbf" + (tmp_path / "k.ptx").read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / "saved.ptx").write_bytes(saved)

    files = ["lines.cubin", "bare.cubin=k.ptx", "saved.ptx", "older.cubin", "cut.cubin"]
    result = warpwise.run(sys.executable, "-c", LOAD, *files)
    assert result.stdout.splitlines() == ["0 15", "0 15", "0 15", "209 0", "200 0"], result.stderr
    sources = [kernel["registers_from"] for kernel in result.report["kernels"]]
    assert (result.status, sources) == (0, ["cubin", "cubin", "ptxas"])

    result = warpwise.run(sys.executable, "-c", LOAD, "bare.cubin")
    assert (result.status, result.stdout) == (125, "801 0\n")
    assert "a cubin that holds no PTX. Compile it with -lineinfo" in result.stderr


def test_nvrtc_and_nvjitlink_need_no_option(warpwise, compile_cuda, toolkit):
    found = [path.parent for path in toolkit.glob("lib*/libnvrtc.so")]
    if not found:
        pytest.skip("this toolkit has no NVRTC")
    flags = [*HOST_ONLY, "-lnvrtc", "-lnvJitLink", f"-Xlinker=-rpath={found[0]}"]
    result = passes(warpwise.run(compile_cuda(PROGRAMS / "compilers.cu", *flags)))
    assert len(result.report["kernels"]) == 6
    assert result.report["warnings"] == []
