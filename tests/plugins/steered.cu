// Kernels whose speed depends on how far apart their warps are. Takes a kernel and its blocks.

#include <cstdlib>
#include <string>

constexpr int kThreads = 256;
constexpr int kRows = 8;
constexpr int kLineWords = 32;

// In lockstep, all warps want the SFU and then all want the FP32 cores.
__global__ void phases(float* out) {
  float value = threadIdx.x;
#pragma unroll
  for (int step = 0; step < 24; ++step) asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
#pragma unroll
  for (int step = 0; step < 192; ++step) value = value * value + 0.5f;
  out[blockIdx.x * kThreads + threadIdx.x] = value;
}

// Any warp can always issue, so the scheduler alone decides their order.
__global__ void chains(float* out) {
  float value = threadIdx.x;
#pragma unroll 50
  for (int step = 0; step < 4000; ++step) value = value * value + 0.5f;
  out[blockIdx.x * kThreads + threadIdx.x] = value;
}

// A warp reads its own few lines again and again. L1 holds those of some warps, but not of all.
__global__ void reuse(const float* in, float* out) {
  const int thread = blockIdx.x * kThreads + threadIdx.x;
  const float* row = in + thread / (warpSize / kRows) * kLineWords;
  float sum = 0;
#pragma unroll 4
  for (int word = 0; word < 2 * kLineWords; ++word) sum += row[word % kLineWords];
  out[thread] = sum;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int blocks = std::atoi(argv[2]), threads = blocks * kThreads;
  float* memory = nullptr;
  cudaMalloc(&memory, (1 + kRows) * threads * sizeof(float));
  cudaMemset(memory, 0, (1 + kRows) * threads * sizeof(float));
  if (std::string(argv[1]) == "phases") {
    phases<<<blocks, kThreads>>>(memory);
  } else if (std::string(argv[1]) == "chains") {
    chains<<<blocks, kThreads>>>(memory);
  } else {
    reuse<<<blocks, kThreads>>>(memory + threads, memory);
  }
  return cudaDeviceSynchronize() != cudaSuccess;
}
