// Prints the runtime's answer to launches and calls at and past its limits. None faults the GPU.
#include <cstdio>

#include "check.h"

namespace {

constexpr size_t kKiB = 1024;
constexpr int kLiveValues = 96;

__global__ void plain() {}
__global__ void opted_in() {}
__global__ void __launch_bounds__(128) bounded() {}

__global__ void with_static_shared(int* out) {
  __shared__ volatile int words[16 * kKiB / sizeof(int)];
  words[threadIdx.x] = 0;
  *out = words[threadIdx.x];
}

/// Needs more than the 64 registers that each of 1,024 threads can have.
__global__ void with_many_registers(volatile int* data) {
  int values[kLiveValues];
#pragma unroll
  for (int i = 0; i < kLiveValues; ++i) values[i] = data[i];
#pragma unroll
  for (int i = 0; i < kLiveValues; ++i) data[i] = values[kLiveValues - 1 - i];
}

/// Clears the error, so that each case stands alone.
void report(const char* what, cudaError_t status = cudaPeekAtLastError()) {
  std::printf("%s\t%s\n", what, cudaGetErrorName(status));
  cudaGetLastError();
  CHECK(cudaDeviceSynchronize());
}

void try_shapes(int* data) {
  plain<<<0, 1>>>();
  report("empty grid");
  plain<<<1, 0>>>();
  report("empty block");
  plain<<<1, 1025>>>();
  report("block of 1025");
  plain<<<1, dim3(64, 32)>>>();
  report("block of 64 x 32");
  plain<<<1, dim3(1, 1, 65)>>>();
  report("block 65 deep");
  plain<<<dim3(1, 65536), 1>>>();
  report("grid 65536 high");
  bounded<<<1, 128>>>();
  report("block at the launch bounds");
  bounded<<<1, 129>>>();
  report("block past the launch bounds");
  with_many_registers<<<1, 1024>>>(data);
  report("too many registers");
  report("cudaLaunchKernel, block of 1025", cudaLaunchKernel(plain, 1, 1025, nullptr));
  report("cudaLaunchKernel, past the launch bounds", cudaLaunchKernel(bounded, 1, 129, nullptr));
}

void try_shared_memory(int* data) {
  plain<<<1, 1, 48 * kKiB>>>();
  report("48 KiB of dynamic shared memory");
  plain<<<1, 1, 48 * kKiB + 1>>>();
  report("dynamic shared memory past 48 KiB");
  with_static_shared<<<1, 1, 32 * kKiB + 1>>>(data);
  report("static and dynamic shared memory past 48 KiB");

  constexpr auto kLimit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  int most = 0;
  CHECK(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  report("opting in past the most", cudaFuncSetAttribute(opted_in, kLimit, most + 1));
  report("opting in to the most", cudaFuncSetAttribute(opted_in, kLimit, most));
  opted_in<<<1, 1, most>>>();
  report("the most dynamic shared memory");
  opted_in<<<1, 1, most + 1>>>();
  report("dynamic shared memory past the most");
  report("carve-out of 101%",
         cudaFuncSetAttribute(plain, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
}

void try_calls(int* data) {
  void* memory = nullptr;
  report("allocating 1 PiB", cudaMalloc(&memory, size_t{1} << 50));
  report("freeing inside an allocation", cudaFree(data + 1));
  report("copying in no direction", cudaMemcpy(data, data, 4, static_cast<cudaMemcpyKind>(7)));
  report("choosing device 1000", cudaSetDevice(1000));
  cudaEvent_t event = nullptr;
  float ms = 0;
  CHECK(cudaEventCreate(&event));
  report("timing an event that was not recorded", cudaEventElapsedTime(&ms, event, event));
}

}  // namespace

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  int* data = nullptr;
  CHECK(cudaMalloc(&data, kLiveValues * sizeof(int)));
  try_shapes(data);
  try_shared_memory(data);
  try_calls(data);
}
