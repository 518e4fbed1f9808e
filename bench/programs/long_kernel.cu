// One launch whose length grows with the argument while its data stays the same size. Every step
// loads, stores, diverges and meets a barrier, so anything a simulator keeps per event adds up.
// Usage: long_kernel [steps]
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#define CHECK(call)                                                      \
  do {                                                                   \
    cudaError_t status = (call);                                         \
    if (status != cudaSuccess) {                                         \
      std::printf("FAIL: %s: %s\n", #call, cudaGetErrorString(status));  \
      std::exit(1);                                                      \
    }                                                                    \
  } while (0)

constexpr int kBlock = 256;
constexpr int kBlocks = 256;
constexpr int kElements = kBlock * kBlocks;

__host__ __device__ inline unsigned mix(unsigned value) { return value * 1664525u + 1013904223u; }

// `data` is volatile so that each step reaches memory.
__global__ void long_kernel(int steps, volatile unsigned* data) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int step = 0; step < steps; ++step) {
    const unsigned value = mix(data[i]);
    data[i] = value;
    if (value >> 31) data[i] = mix(data[i]);
    __syncthreads();
  }
}

int main(int argc, char** argv) {
  const int steps = argc > 1 ? std::atoi(argv[1]) : 100;
  if (steps < 1 || steps > 1 << 20) {
    std::printf("FAIL: steps must be in 1..2^20\n");
    return 2;
  }

  std::vector<unsigned> data(kElements);
  std::iota(data.begin(), data.end(), 0u);

  const size_t bytes = kElements * sizeof(unsigned);
  unsigned* d_data;
  CHECK(cudaMalloc(&d_data, bytes));
  CHECK(cudaMemcpy(d_data, data.data(), bytes, cudaMemcpyHostToDevice));
  long_kernel<<<kBlocks, kBlock>>>(steps, d_data);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(data.data(), d_data, bytes, cudaMemcpyDeviceToHost));
  CHECK(cudaFree(d_data));

  int wrong = 0;
  for (int i = 0; i < kElements; ++i) {
    unsigned want = i;
    for (int step = 0; step < steps; ++step) {
      want = mix(want);
      if (want >> 31) want = mix(want);
    }
    wrong += data[i] != want;
  }
  std::printf("%s long_kernel steps=%d wrong=%d\n", wrong ? "FAIL" : "PASS", steps, wrong);
  return wrong ? 1 : 0;
}
