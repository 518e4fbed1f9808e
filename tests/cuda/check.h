#pragma once

#include <cuda_runtime.h>

#include <cstdio>

inline int failures = 0;

inline void check(bool holds, const char* claim, const char* file, int line) {
  if (holds) return;
  std::printf("%s:%d: not true: %s\n", file, line, claim);
  ++failures;
}

/// An error must also have become the last error, which this clears.
inline void check_code(cudaError_t actual, cudaError_t expected, const char* file, int line) {
  const cudaError_t last = cudaGetLastError();
  if (actual == expected && last == expected) return;
  std::printf("%s:%d: %s, with the last error %s, and not %s\n", file, line,
              cudaGetErrorName(actual), cudaGetErrorName(last), cudaGetErrorName(expected));
  ++failures;
}

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define GIVES(expected, ...) check_code((__VA_ARGS__), expected, __FILE__, __LINE__)
#define OK(...) GIVES(cudaSuccess, __VA_ARGS__)

template <typename T>
T read(const T* on_device) {
  T value{};
  OK(cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}
