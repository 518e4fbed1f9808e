#pragma once

#include "harness.cuh"

// Low occupancy, and waves that leave SMs idle. A kernel's first line stands for its launch.

// It is given 100 KiB of shared memory, and needs 512 bytes.
__global__ void smooth(float* values) {  // planted buffer: occupancy
  extern __shared__ float staged[];
  staged[threadIdx.x] = values[thread_rank()];
  __syncthreads();
  values[thread_rank()] = iterate<64>(staged[threadIdx.x ^ 1], 0.5f, 1.0f);
}

inline void buffer(bool fixed) {
  const int n = 132 * 2048 * 2;
  float* values = digits<float>(n);
  cudaFuncSetAttribute(smooth, cudaFuncAttributeMaxDynamicSharedMemorySize, 100 << 10);
  smooth<<<n / 128, 128, fixed ? 512 : 100 << 10>>>(values);
  print_checksum(values, n);
}

// A path that is never taken needs many registers. The fix's launch bounds make it spill instead.
template <int kBlocks>
__global__ void __launch_bounds__(256, kBlocks)
    follow(const int* next, int* ends, int repairs) {  // planted registers: occupancy
  int at = thread_rank();
  for (int hop = 0; hop < 8; ++hop) at = next[at];
  if (repairs > 0) {
    int saved[128];
#pragma unroll
    for (int k = 0; k < 128; ++k) saved[k] = next[at + k];
    for (int round = 0; round < repairs; ++round) {
#pragma unroll
      for (int k = 0; k < 128; ++k) saved[k] = saved[k] * saved[(k + 1) % 128] + round;
    }
#pragma unroll
    for (int k = 0; k < 128; ++k) at ^= saved[k];
  }
  ends[thread_rank()] = at;
}

inline void registers(bool fixed) {
  const int n = 132 * 2048;
  int* next = filled<int>(n, [&](int i) { return scramble(i / 32) % (n / 32) * 32 + i % 32; });
  int* ends = zeros<int>(n);
  (fixed ? follow<8> : follow<1>)<<<n / 256, 256>>>(next, ends, 0);
  print_checksum(ends, n);
}

__global__ void polish(float* values, int n) {  // planted tail, few: partial-wave
  for (int i = thread_rank(); i < n; i += gridDim.x * blockDim.x) {
    values[i] = iterate<128>(values[i], 0.5f, 1.0f);
  }
}

inline void run_polish(int n, int blocks, int threads) {
  float* values = digits<float>(n);
  polish<<<blocks, threads>>>(values, n);
  print_checksum(values, n);
}
// An H100 holds 264 of these blocks.
inline void tail(bool fixed) { run_polish(270 * 1024 * 4, fixed ? 264 : 270, 1024); }
inline void few(bool fixed) { run_polish(16 * 256 * 128, fixed ? 132 * 8 : 16, 256); }
