#pragma once

#include <vector>

#include "../cuda/check.h"

constexpr int kThreads = 128;
constexpr int kBlocks = 26;
constexpr int kOutputs = kThreads * kBlocks;
constexpr int kEntries = 512;
constexpr int kSteps = 48;

__host__ __device__ inline unsigned entry_for(int output, int step) {
  return (output * 2654435761U + step * 40503U * output) >> 8 & (kEntries - 1);
}

/// Each output adds up scattered entries of a small table.
__host__ __device__ inline int gathered(const int* table, int output) {
  int sum = 0;
  for (int step = 0; step < kSteps; ++step) sum += table[entry_for(output, step)];
  return sum;
}

/// A table, and room for the outputs.
struct Problem {
  explicit Problem(int seed = 1) {
    OK(cudaMalloc(&table, 2 * kEntries * sizeof(int)));
    OK(cudaMalloc(&out, kOutputs * sizeof(int)));
    fill(seed);
  }

  void fill(int seed) {
    for (size_t i = 0; i < entries.size(); ++i) entries[i] = static_cast<int>(i * i % 97) + seed;
    OK(cudaMemcpy(table, entries.data(), entries.size() * sizeof(int), cudaMemcpyHostToDevice));
  }

  template <typename Expected>
  bool gave(Expected expected) const {
    std::vector<int> results(kOutputs);
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(results.data(), out, kOutputs * sizeof(int), cudaMemcpyDeviceToHost));
    OK(cudaMemset(out, 0, kOutputs * sizeof(int)));
    for (int output = 0; output < kOutputs; ++output) {
      if (results[output] != expected(output)) return false;
    }
    return true;
  }

  bool was_gathered(int offset = 0) const {
    return gave([&](int output) { return gathered(entries.data() + offset, output); });
  }

  std::vector<int> entries = std::vector<int>(2 * kEntries);
  int* table = nullptr;
  int* out = nullptr;
};

inline int verdict() {
  std::puts(failures == 0 ? "PASS" : "FAIL");
  return failures != 0;
}
