// One kernel for each pattern of speculative reconvergence. It prints a hash of each one's results.

#include <cstdio>
#include <warpwise/reconverge.cuh>

#ifndef SEED
#define SEED 1
#endif

__device__ __forceinline__ unsigned scramble(unsigned x) {
  x = (x ^ (x >> 15)) * 0x2C1B3C6Du;
  return (x ^ (x >> 12)) * 0x297A2D39u + SEED;
}

__device__ __forceinline__ unsigned costly(unsigned x) {
#pragma unroll
  for (int i = 0; i < 24; ++i) x = scramble(x);
  return x;
}

namespace {

__global__ void merge(unsigned* results, int count) {
  WARPWISE_PREDICT(step, 24);  // merge starts
  for (int task : warpwise::tasks(count)) {
    unsigned x = scramble(task);
    for (int left = x >> 28 == 0 ? 40 : 2; left > 0; --left) {
      WARPWISE_RECONVERGE(step);  // merge meets
      x = costly(x);
#ifdef WITH_BARRIER
      __syncthreads();  // the barrier
#endif
    }
    results[task] = x;
  }
}

}  // namespace

__global__ void delay(unsigned* results, int count) {
  WARPWISE_PREDICT(rare);
  for (int task : warpwise::tasks(count)) {
    unsigned x = scramble(task);
    if (x >> 29 == 0) {
      WARPWISE_RECONVERGE(rare);
      x = costly(x);
    }
    results[task] = x;
  }
}

__device__ __noinline__ unsigned shade(unsigned x) { return costly(x); }

__global__ void call(unsigned* results, int count) {
  for (int task : warpwise::tasks(count)) {
    WARPWISE_PREDICT(shade);
    if (scramble(task) >> 31) {
      results[task] = shade(task) / 3;
    } else {
      results[task] += scramble(shade(task * 5)) % 7;
    }
  }
}

int main() {
  constexpr int kCount = 2048;
  unsigned* results = nullptr;
  cudaMallocManaged(&results, kCount * sizeof(unsigned));
  for (auto kernel : {merge, delay, call}) {
    kernel<<<1, 64>>>(results, kCount);
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    unsigned hash = 0;
    for (int i = 0; i < kCount; ++i) hash = hash * 31 + results[i];
    std::printf("%08x\n", hash);
  }
}
