// What the test programs share. Each is a table of cases, which its arguments choose from.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct Case {
  const char* name;
  void (*run)();
};

/// Runs the cases that the arguments name, or all. After each it prints its name and CUDA's status.
template <size_t kCount>
int run_cases(int argc, char** argv, const Case (&cases)[kCount]) {
  const auto run = [](const Case& chosen) {
    chosen.run();
    const cudaError_t launch = cudaGetLastError();
    const cudaError_t work = cudaDeviceSynchronize();
    std::printf("%s: %s\n", chosen.name, cudaGetErrorName(launch != cudaSuccess ? launch : work));
  };
  for (const Case& each : cases) {
    if (argc == 1) run(each);
  }
  for (int word = 1; word < argc; ++word) {
    for (const Case& each : cases) {
      if (std::strcmp(argv[word], each.name) == 0) run(each);
    }
  }
  return EXIT_SUCCESS;
}

/// Zeroed memory that both sides can use, until the program ends.
template <typename T>
T* managed(size_t count = 1) {
  T* memory = nullptr;
  if (cudaMallocManaged(&memory, count * sizeof(T)) != cudaSuccess) std::abort();
  std::memset(memory, 0, count * sizeof(T));
  return memory;
}

__host__ __device__ inline uint32_t scramble(uint32_t value) {
  value = (value ^ value >> 15) * 0x9E3779B1u + 12345;
  return value ^ value >> 13;
}

__device__ inline unsigned thread_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// Waits for the device, and prints the first of its results that differs from `expected(index)`.
template <typename T, typename Expected>
void expect(const T* results, unsigned count, Expected expected) {
  cudaDeviceSynchronize();
  for (unsigned index = 0; index < count; ++index) {
    const T wanted = expected(index);
    if (results[index] == wanted) continue;
    std::printf("result %u is %.20Lg, not %.20Lg\n", index,
                static_cast<long double>(results[index]), static_cast<long double>(wanted));
    return;
  }
}

template <typename T, typename U>
void expect_value(const T& result, U wanted) {
  expect(&result, 1, [=](unsigned) { return wanted; });
}
