"""Aligned allocation in kernels."""

import pytest

ALIGNED = r"""
    #include <cstdint>
    #include <cstdio>
    struct alignas(512) Wide { int value = 7; };
    __managed__ int wrong;
    __device__ void* volatile kept;
    __device__ uintptr_t number(void* pointer) { return uintptr_t(kept = pointer); }
    __global__ void allocate() {
      void* first = malloc(1);
      // All of these together would not fit, so free must take them back.
      for (size_t alignment = 1; alignment <= 1 << 20; alignment *= 2) {
        void* block = __nv_aligned_device_malloc(1 << 20, alignment);
        wrong += number(block) == 0 || number(block) % alignment != 0;
        free(block);
      }
      Wide* wide = new Wide[3];
      wrong += number(wide) % 512 != 0 || wide[2].value != 7;
      delete[] wide;
      for (size_t alignment : {size_t{0}, size_t{48}, size_t{1} << 63}) {
        wrong += number(__nv_aligned_device_malloc(8, alignment)) != 0;
      }
      wrong += number(first) == 0;
    }
    int main() {
      allocate<<<1, 1>>>();
      const int error = cudaDeviceSynchronize();
      printf("%d %d\n", error, wrong);
    }"""


@pytest.mark.parametrize("mode", ["timing", "functional"])
def test_aligned_malloc_and_new(warpwise, compile_cuda, mode):
    result = warpwise.run("--mode", mode, compile_cuda(ALIGNED))
    assert (result.status, result.stdout) == (0, "0 0\n"), result.stderr
