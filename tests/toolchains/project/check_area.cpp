#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <string>

void measure_square(int side, int* result);

int main(int count, char** words) {
  int* area = nullptr;
  if (count != 3 || cudaMallocManaged(&area, sizeof *area) != cudaSuccess) return 2;
  measure_square(std::stoi(words[1]), area);
  if (cuCtxSynchronize() != CUDA_SUCCESS) return 2;
  if (*area == std::stoi(words[2])) return 0;
  std::printf("area %d, not %s\n", *area, words[2]);
  return 1;
}
