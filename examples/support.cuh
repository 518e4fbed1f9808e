// What the techniques' workloads share: device memory, random numbers and the verdict.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
  }
}

template <typename T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : count_(values.size()) {
    check(cudaMalloc(&data_, count_ * sizeof(T)));
    check(cudaMemcpy(data_, values.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  // Of zeros.
  explicit DeviceArray(size_t count) : DeviceArray(std::vector<T>(count)) {}
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* get() const { return data_; }

  // Waits for the last launch, and ends the program if that failed.
  std::vector<T> download() const {
    check(cudaGetLastError());
    std::vector<T> values(count_);
    check(cudaMemcpy(values.data(), data_, count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  size_t count_;
};

__host__ __device__ inline uint32_t scramble(uint32_t bits) {
  bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
  return bits ^ (bits >> 16);
}

// A 32-bit permuted congruential generator. Each task seeds its own, so its result does not depend
// on the thread that runs it.
class Random {
 public:
  __host__ __device__ explicit Random(uint32_t seed) : state_(scramble(seed + 1)) {}

  __host__ __device__ uint32_t bits() {
    state_ = state_ * 747796405u + 2891336453u;
    const uint32_t word = ((state_ >> ((state_ >> 28) + 4)) ^ state_) * 277803737u;
    return word ^ (word >> 22);
  }
  // Above 0 and below 1. It is exact, so the host and the device draw the same.
  __host__ __device__ float uniform() { return static_cast<float>(bits() >> 8 | 1) * 0x1p-24f; }
  double between(double low, double high) { return low + (high - low) * uniform(); }
  int below(int limit) { return static_cast<int>(uint64_t{bits()} * limit >> 32); }

 private:
  uint32_t state_;
};

// Prints the verdict and an FNV-1a checksum of the results' bytes, and returns the exit status.
template <typename T>
int finish(const std::vector<T>& results, int wrong, int allowed = 0) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(results.data());
  unsigned long long checksum = 0xcbf29ce484222325;
  for (size_t i = 0; i < results.size() * sizeof(T); ++i) {
    checksum = (checksum ^ bytes[i]) * 0x100000001b3;
  }
  const bool passed = wrong <= allowed;
  std::printf("%s: %d of %zu results differ from the CPU's (%d may); checksum %016llx\n",
              passed ? "PASS" : "FAIL", wrong, results.size(), allowed, checksum);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

// The same, for results that must equal the reference's.
template <typename T>
int finish_exact(const std::vector<T>& results, const std::vector<T>& expected) {
  int wrong = 0;
  for (size_t i = 0; i < results.size(); ++i) wrong += results[i] != expected[i];
  return finish(results, wrong);
}
