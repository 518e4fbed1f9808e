"""Each way in which numba-cuda and cuda-python make a cubin must give its PTX, with lines."""

import numpy as np
from cuda.bindings import nvjitlink
from cuda.core import (
    Device,
    LaunchConfig,
    Linker,
    LinkerOptions,
    ObjectCode,
    Program,
    ProgramOptions,
    launch,
)
from numba import cuda

import warpwise

ARCH = "sm_90"
CALLER = """extern __device__ int triple(int);
extern "C" __global__ void call(int* data) { data[threadIdx.x] = triple(threadIdx.x); }"""
CALLEE = "__device__ int triple(int x) { return 3 * x; }"
FOR_NUMBA = 'extern "C" __device__ int triple(int* result, int x) { *result = 3 * x; return 0; }'
Device().set_current()


def compiled(target):
    lto = target == "ltoir"
    options = {"arch": ARCH, "relocatable_device_code": True, "link_time_optimization": lto}
    return [
        Program(source, "c++", ProgramOptions(name=name, **options)).compile(target)
        for name, source in (("caller.cu", CALLER), ("callee.cu", CALLEE))
    ]


def run(code):
    data = warpwise.zeros(4, np.int32)
    shape = LaunchConfig(grid=1, block=4)
    launch(Device().default_stream, shape, code.get_kernel("call"), data.data_ptr())
    assert data.numpy().tolist() == [0, 3, 6, 9]


def link_with_bindings(inputs, kind, *options):
    handle = nvjitlink.create(1 + len(options), [f"-arch={ARCH}", *options])
    for each in inputs:
        nvjitlink.add_data(handle, kind, each.code, len(each.code), each.name)
    nvjitlink.complete(handle)
    cubin = bytearray(nvjitlink.get_linked_cubin_size(handle))
    nvjitlink.get_linked_cubin(handle, cubin)
    nvjitlink.destroy(handle)
    return ObjectCode.from_cubin(bytes(cubin))


for target in "ptx", "cubin", "ltoir":
    settings = LinkerOptions(arch=ARCH, link_time_optimization=target == "ltoir" or None)
    run(Linker(*compiled(target), options=settings).link("cubin"))
run(link_with_bindings(compiled("ptx"), nvjitlink.InputType.PTX, "-maxrregcount=64"))
run(link_with_bindings(compiled("ltoir"), nvjitlink.InputType.LTOIR, "-lto", "-maxrregcount=64"))

triple = cuda.declare_device("triple", "int32(int32)", link=cuda.CUSource(FOR_NUMBA))
for lto in True, False:

    @cuda.jit(lto=lto)
    def call(data):
        data[cuda.threadIdx.x] = triple(cuda.threadIdx.x)

    data = warpwise.zeros(4, np.int32)
    call[1, 4](data)
    assert data.numpy().tolist() == [0, 3, 6, 9]


@cuda.jit
def rotate(data):
    block, grid = cuda.blockIdx.y, cuda.cg.this_grid()
    for _ in range(2):
        taken = data[(block + 1) % 5]
        grid.sync()
        data[block] = taken
        grid.sync()


data = warpwise.to_device(np.arange(5))
rotate[(1, 5), 64](data)
assert data.numpy().tolist() == [2, 3, 4, 0, 1]
