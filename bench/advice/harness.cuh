#pragma once

#include <cstdio>
#include <vector>

// A case runs one kernel: the weak one, or its fix. Both print the same checksum.
// The comment "planted CASE: CAUSE" marks the line that the first advice should name.

inline unsigned scramble(unsigned x) {
  x = (x ^ x >> 16) * 0x45d9f3bu;
  x = (x ^ x >> 16) * 0x45d9f3bu;
  return x ^ x >> 16;
}

template <typename T, typename Rule>
T* filled(int count, Rule rule) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<T>(rule(i));
  T* array = nullptr;
  cudaMalloc(&array, count * sizeof(T));
  cudaMemcpy(array, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return array;
}

/// Small whole numbers, whose sums are exact in any order.
template <typename T>
T* digits(int count) {
  return filled<T>(count, [](int i) { return scramble(i) % 8; });
}

template <typename T>
T* zeros(int count) {
  return filled<T>(count, [](int) { return 0; });
}

template <typename T>
void print_checksum(const T* array, int count) {
  std::vector<T> values(count);
  const cudaError_t error =
      cudaMemcpy(values.data(), array, count * sizeof(T), cudaMemcpyDeviceToHost);
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += static_cast<double>(values[i]) * (i % 7 + 1);
  std::printf("%s %.17g\n", cudaGetErrorName(error), sum);
}

__device__ inline int thread_rank() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// A chain of dependent multiply-adds.
template <int kSteps>
__device__ float iterate(float x, float scale, float shift) {
#pragma unroll
  for (int step = 0; step < kSteps; ++step) x = fmaf(x, scale, shift);
  return x;
}
