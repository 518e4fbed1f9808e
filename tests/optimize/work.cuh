// What the kernels of these tests compute. The host runs the same code, to check them.
#pragma once

#include <cstdio>
#include <vector>

#ifndef STEP
#define STEP 1
#endif

constexpr int kThreads = 64;
constexpr int kEntries = 1024;

__host__ __device__ inline unsigned scramble(unsigned x) {
  x = (x ^ (x >> 15)) * 0x2C1B3C6Du;
  return (x ^ (x >> 12)) * 0x297A2D39u + 1;
}

__host__ __device__ inline unsigned costly(unsigned x) {
  for (int i = 0; i < 12; ++i) x = scramble(x);
  return x;
}

/// One task in 16 is long, if any is. Reconvergence helps with that.
__host__ __device__ inline int trips_of(int task, int longest) {
  return scramble(task) >> 28 == 0 ? longest : 1;
}

/// Each load waits for the one before, and lanes go far apart. Placement helps with that.
__host__ __device__ inline unsigned chase(const unsigned* table, unsigned x, int steps) {
#pragma unroll 1
  for (int step = 0; step < steps; ++step) x = table[x % kEntries] + STEP * step;
  return x;
}

template <typename T>
T* managed(int count) {
  T* values = nullptr;
  cudaMallocManaged(&values, count * sizeof(T));
  for (int i = 0; i < count; ++i) values[i] = T();
  return values;
}

inline const unsigned* make_table() {
  unsigned* table = managed<unsigned>(kEntries);
  for (int i = 0; i < kEntries; ++i) table[i] = scramble(i);
  return table;
}

template <typename Expected>
void report(const char* name, const unsigned* results, int count, Expected expected) {
  int wrong = cudaDeviceSynchronize() == cudaSuccess ? 0 : count;
  for (int i = 0; i < count; ++i) wrong += results[i] != expected(i);
  std::printf("%s: %d wrong\n", name, wrong);
}
