// Launches `scale` twice, on different grids, and `fill` once. A second argument makes it fault.
#include <cstdio>
#include <cstdlib>

__global__ void fill(float* data) { data[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void scale(float* data) {
  if (threadIdx.x < 40) data[blockIdx.x * blockDim.x + threadIdx.x] *= 3;
}

int main(int argc, char** argv) {
  const int blocks = std::atoi(argv[1]);
  float* data = nullptr;
  if (argc == 2) cudaMalloc(&data, blocks * 64 * sizeof(float));
  fill<<<blocks, 64>>>(data);
  scale<<<blocks, 64>>>(data);
  scale<<<1, 32>>>(data);
  cudaDeviceSynchronize();
  std::printf("blocks: %d\n", blocks);
}
