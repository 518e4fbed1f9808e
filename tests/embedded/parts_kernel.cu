// With -rdc, its kernel needs a function of parts_function.cu.

#include "gather.h"

__device__ int gather_elsewhere(const int* table, int output);

__global__ void gather_in_parts(const int* table, int* out) {
  const int output = blockIdx.x * blockDim.x + threadIdx.x;
  out[output] = gather_elsewhere(table, output);
}

int run_parts() {
  const Problem problem;
  gather_in_parts<<<kBlocks, kThreads>>>(problem.table, problem.out);
  CHECK(problem.was_gathered());
  OK(cudaDeviceReset());
  return verdict();
}
