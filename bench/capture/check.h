#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

/// Ends the program if a CUDA call fails.
#define CHECK(call)                                                      \
  do {                                                                   \
    if (const cudaError_t status = (call); status != cudaSuccess) {      \
      std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(status)); \
      std::exit(EXIT_FAILURE);                                           \
    }                                                                    \
  } while (false)
