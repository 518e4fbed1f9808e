"""y = a * x + y with cuda-python's bindings: NVRTC makes a cubin, and the driver launches it."""

import ctypes
import inspect
from typing import Any

import numpy as np
from cuda.bindings import driver, nvrtc

# With #line, the profile and the compiler's errors point into this file.
SOURCE = f'#line {inspect.stack()[0].lineno + 1} "{__file__}"\n'
SOURCE += """extern "C" __global__ void saxpy(float a, const float* x, float* y, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) y[index] = a * x[index] + y[index];
}
"""


def checked(result: tuple[Any, ...]) -> Any:
    status, *values = result
    if status != 0:
        raise RuntimeError(repr(status))
    return values[0] if values else None


def compile_for(device: object) -> bytearray:
    names = driver.CUdevice_attribute
    major, minor = (
        checked(driver.cuDeviceGetAttribute(name, device))
        for name in (
            names.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            names.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        )
    )
    program = checked(nvrtc.nvrtcCreateProgram(SOURCE.encode(), b"saxpy.cu", 0, [], []))
    checked(nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_%d%d" % (major, minor)]))
    cubin = bytearray(checked(nvrtc.nvrtcGetCUBINSize(program)))
    checked(nvrtc.nvrtcGetCUBIN(program, cubin))
    return cubin


def main() -> None:
    checked(driver.cuInit(0))
    device = checked(driver.cuDeviceGet(0))
    checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(device))))
    module = checked(driver.cuModuleLoadData(compile_for(device)))
    saxpy = checked(driver.cuModuleGetFunction(module, b"saxpy"))

    count, block = 50_001, 256
    x, y = np.random.default_rng(6).random((2, count), dtype=np.float32)
    on_device = [checked(driver.cuMemAlloc(x.nbytes)) for _ in (x, y)]
    for pointer, array in zip(on_device, (x, y), strict=True):
        checked(driver.cuMemcpyHtoD(pointer, array, array.nbytes))

    arguments = (2.0, *on_device, count), (ctypes.c_float, None, None, ctypes.c_int)
    checked(driver.cuLaunchKernel(saxpy, -(-count // block), 1, 1, block, 1, 1, 0, 0, arguments, 0))
    result = np.empty_like(y)
    checked(driver.cuMemcpyDtoH(result, on_device[1], result.nbytes))
    np.testing.assert_array_equal(result, 2 * x + y)
    print("PASS")


if __name__ == "__main__":
    main()
