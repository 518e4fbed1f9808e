// Launches that advice must leave as they are, and choose among.

#include <cuda_fp16.h>

#include <cstdio>
#include <string>

__device__ int rank() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// Gives every kernel a suspect, so that there is something to replay.
__device__ void scatter(int* data, int trips) {
  for (int trip = 0; trip < trips; ++trip) data[rank() * 32 + trip % 32] += 1;
}

__global__ void strided(int* data, int trips) { scatter(data, trips); }

__global__ void speaks(int* data, int* on_host) {
  scatter(data, 8);
  if (rank() == 0) printf("launch %d\n", ++*on_host);
}

__global__ void waits(int* data, volatile int* flag) {
  scatter(data, 8);
  while (*flag == 0) {
  }
}

__global__ void signals(volatile int* flag) { *flag = 1; }

__global__ void parent(int* data) {
  scatter(data, 8);
  if (rank() == 0) strided<<<1, 64, 0, cudaStreamTailLaunch>>>(data, 8);
}

__global__ void chase(const int* next, int* ends, int hops) {
  int at = rank();
  for (int hop = 0; hop < hops; ++hop) at = next[at];
  ends[rank()] = at;
}

__global__ void arithmetic(float* singles, double* doubles, __half2* halves) {
  singles[rank()] = __fadd_rn(fmaf(singles[rank()], singles[0], 3), singles[1]);
  doubles[rank()] = __dmul_rn(doubles[rank()], doubles[0]);
  halves[rank()] = __hfma2(halves[rank()], halves[0], halves[1]);
}

template <typename T = int>
T* zeros(int count) {
  T* array = nullptr;
  cudaMalloc(&array, count * sizeof(T));
  cudaMemset(array, 0, count * sizeof(T));
  return array;
}

void run_streams(int* data) {
  int *flag = zeros(1), *other = zeros(1 << 14);
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  waits<<<2, 256, 0, streams[0]>>>(data, flag);
  strided<<<2, 256, 0, streams[1]>>>(other, 32);
  signals<<<1, 1, 0, streams[1]>>>(flag);
}

void run_devices(int* data) {
  strided<<<2, 256>>>(data, 8);
  cudaSetDevice(1);
  cudaDeviceEnablePeerAccess(0, 0);
  strided<<<4, 256>>>(zeros(1 << 15), 8);
  cudaDeviceSynchronize();
  cudaSetDevice(0);
}

int main(int, char** argv) {
  const std::string name = argv[1];
  int* data = zeros(1 << 18);
  if (name == "prints") {
    int* on_host = nullptr;
    cudaMallocHost(&on_host, sizeof(int));
    *on_host = 0;
    for (int launch = 0; launch < 3; ++launch) speaks<<<2, 256>>>(data, on_host);
  }
  if (name == "streams") run_streams(data);
  if (name == "devices") run_devices(data);
  if (name == "children") parent<<<2, 256>>>(data);
  if (name == "grows") {
    for (int launch = 0; launch < 40; ++launch) strided<<<2, 256>>>(data, launch < 30 ? 1 : 64);
  }
  if (name == "shapes") {
    for (int blocks = 4; blocks > 0; --blocks) strided<<<blocks, 32>>>(data, 1);
  }
  if (name == "chase") chase<<<132 * 2, 1024>>>(zeros(132 * 2048), zeros(132 * 2048), 8);
  if (name == "flops") {
    arithmetic<<<3, 50>>>(zeros<float>(150), zeros<double>(150), zeros<__half2>(150));
  }
  int first = 0;
  const cudaError_t error = cudaMemcpy(&first, data, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("%s %d\n", cudaGetErrorName(error), first);
}
