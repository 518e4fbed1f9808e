"""Sums an array with cuda.core, from a C++ template."""

import inspect

import numpy as np
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

import warpwise

# With #line, the profile and the compiler's errors point into this file.
SOURCE = f'#line {inspect.stack()[0].lineno + 1} "{__file__}"\n'
SOURCE += """template <typename T> __global__ void sum(const T* values, T* total, int count) {
  T own = 0;
  const int threads = gridDim.x * blockDim.x;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads) own += values[i];
  for (int lanes = 16; lanes > 0; lanes /= 2) own += __shfl_down_sync(~0u, own, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, own);
}
"""


def main() -> None:
    device = Device()
    device.set_current()
    program = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}"))
    kernel = program.compile("cubin", name_expressions=["sum<int>"]).get_kernel("sum<int>")

    values = np.random.default_rng(7).integers(-1000, 1000, 300_000, dtype=np.int32)
    on_device, total = warpwise.to_device(values), warpwise.zeros(1, np.int32)
    arguments = on_device.data_ptr(), total.data_ptr(), np.int32(values.size)
    launch(device.default_stream, LaunchConfig(grid=132, block=256), kernel, *arguments)
    device.sync()
    np.testing.assert_array_equal(total.numpy(), [values.sum()])
    print("PASS")


if __name__ == "__main__":
    main()
