// Output, separate compilation, and work that is left at exit. It is linked with other_file.cu.

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern __device__ int factor;
__device__ int scaled(int value);
void set_factor(int value);

static __global__ void say(int value) { printf("device %d\n", scaled(value) + factor); }
__global__ void insist(int value) { assert(value == 1); }

int main(int, char** arguments) {
  set_factor(10);
  if (std::strcmp(arguments[1], "assert") == 0) {
    insist<<<1, 1>>>(2);
    std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
    return 0;
  }
  say<<<1, 1>>>(1);
  std::puts("host before");
  cudaDeviceSynchronize();
  std::puts("host after");
  std::atexit([] { say<<<1, 1>>>(3); });
  say<<<1, 1>>>(2);
  return 0;
}
