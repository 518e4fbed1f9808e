#pragma once

#include <algorithm>

#include "harness.cuh"

// Divergence, and contention for atomics and locks.

// Neighbouring items are of different kinds. The fix gives each warp the items of one kind.
__global__ void shade(float* items, bool by_kind) {
  const int rank = thread_rank();
  const int item = by_kind ? rank / 64 * 64 + rank % 32 * 2 + rank / 32 % 2 : rank;
  float x = items[item];
  if (item % 2 == 0) {  // planted kinds: divergence
    x = iterate<200>(x, 0.5f, 1.0f);
  } else {
    x = iterate<200>(x, 0.25f, 3.0f) + 1;
  }
  items[item] = x;
}

inline void kinds(bool fixed) {
  const int n = 132 * 2048;
  float* items = digits<float>(n);
  shade<<<n / 256, 256>>>(items, fixed);
  print_checksum(items, n);
}

// One item in 16 takes many steps. The fix sorts each block's items by their steps.
__global__ void relax(const int* steps, const int* places, float* results) {
  const int count = steps[thread_rank()];
  float x = count;
#pragma unroll 1
  for (int step = 0; step < count; ++step) {  // planted trips: divergence
    x = iterate<16>(x, 0.99f, 1.0f);
  }
  results[places[thread_rank()]] = x;
}

inline void trips(bool fixed) {
  const int n = 132 * 2048;
  const auto steps = [](int item) { return scramble(item) % 16 == 0 ? 24 : 2; };
  std::vector<int> order(n);
  for (int i = 0; i < n; ++i) order[i] = i;
  for (int first = 0; fixed && first < n; first += 512) {
    std::stable_sort(&order[first], &order[first] + 512,
                     [&](int a, int b) { return steps(a) > steps(b); });
  }
  float* results = zeros<float>(n);
  relax<<<n / 512, 512>>>(filled<int>(n, [&](int i) { return steps(order[i]); }),
                          filled<int>(n, [&](int i) { return order[i]; }), results);
  print_checksum(results, n);
}

__global__ void total_direct(const float* values, float* total) {
  const float value = values[thread_rank()];
  atomicAdd(total, value);  // planted total: contention
}

__global__ void total_by_block(const float* values, float* total) {
  __shared__ float of_warps[32];
  float value = values[thread_rank()];
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  value = of_warps[threadIdx.x];
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step);
  if (threadIdx.x == 0) atomicAdd(total, value);
}

inline void total(bool fixed) {
  const int n = 132 * 1024;
  float* sum = zeros<float>(1);
  (fixed ? total_by_block : total_direct)<<<n / 1024, 1024>>>(digits<float>(n), sum);
  print_checksum(sum, 1);
}

__global__ void histogram_direct(const unsigned* keys, int n, int* bins) {
  for (int i = thread_rank(); i < n; i += gridDim.x * blockDim.x) {
    const unsigned bin = keys[i] % 64;
    atomicAdd(&bins[bin], 1);  // planted histogram: contention
  }
}

__global__ void histogram_by_block(const unsigned* keys, int n, int* bins) {
  __shared__ int own[64];
  if (threadIdx.x < 64) own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_rank(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[keys[i] % 64], 1);
  __syncthreads();
  if (threadIdx.x < 64) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

inline void histogram(bool fixed) {
  const int n = 132 * 1024 * 8;
  int* bins = zeros<int>(64);
  const auto kernel = fixed ? histogram_by_block : histogram_direct;
  kernel<<<132, 1024>>>(filled<unsigned>(n, scramble), n, bins);
  print_checksum(bins, 64);
}

// Sixteen locks guard all accounts. The fix has one for each.
__global__ void deposit(int* locks, int lock_count, volatile int* balances) {
  const int account = thread_rank();
  int* lock = &locks[account % lock_count];
  for (bool done = false; !done;) {
    if (atomicCAS(lock, 0, 1) == 0) {  // planted locks: contention
      __threadfence();
      balances[account] = balances[account] + 5;
      __threadfence();
      atomicExch(lock, 0);
      done = true;
    }
  }
}

inline void locks(bool fixed) {
  const int n = 1024;
  int* balances = digits<int>(n);
  deposit<<<n / 64, 64>>>(zeros<int>(n), fixed ? n : 16, balances);
  print_checksum(balances, n);
}
