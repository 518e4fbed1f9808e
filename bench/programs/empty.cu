// One thread that stores one word: what remains is the cost of starting and ending.
// Usage: empty
#include <cuda_runtime.h>

#include <cstdio>

__global__ void empty(int* out) { *out = 1; }

int main() {
  int* d_out;
  int got = 0;
  if (cudaMalloc(&d_out, sizeof(int)) == cudaSuccess) {
    empty<<<1, 1>>>(d_out);
    cudaMemcpy(&got, d_out, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(d_out);
  }
  const cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess || got != 1) {
    std::printf("FAIL empty got=%d: %s\n", got, cudaGetErrorString(status));
    return 1;
  }
  std::printf("PASS empty\n");
  return 0;
}
