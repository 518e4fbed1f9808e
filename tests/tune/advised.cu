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

/// Threads of one `group` take the same side. The costly side is a loop of a few operations.
__global__ void seldom(float* results, int group, int trips) {
  unsigned state = rank() / group * 2654435761u + 1;
  float x = 1;
  for (int trip = 0; trip < trips; ++trip) {
    state = state * 1664525 + 1013904223;
    if (state >> 24 < 24) {
#pragma unroll 1
      for (int step = 0; step < 40; ++step) x = __sinf(x) + 0.5f;
    }
  }
  results[rank()] = x;
}

__global__ void squares(float* values) {
  float x = values[rank()];
  for (int step = 0; step < 64; ++step) x = x * x + 1;
  values[rank()] = x;
}

__global__ void sums(const float* __restrict__ rows, float* __restrict__ totals) {
  float total = 0;
#pragma unroll
  for (int row = 0; row < 32; ++row) total += rows[row * 132 * 128 + rank()];
  totals[rank()] = total;
}

__global__ void copies(const float* from, float* to) {
#pragma unroll
  for (int row = 0; row < 8; ++row) to[row * 132 * 128 + rank()] = from[row * 132 * 128 + rank()];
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
  if (name == "seldom") {
    for (int group : {1, 32}) seldom<<<2, 128>>>(zeros<float>(256), group, 800);
  }
  if (name == "blocks") {
    const int threads = 132 * 384;
    float* values = zeros<float>(threads);
    for (int block : {1, 8, 32, 48, 128}) squares<<<threads / block, block>>>(values);
  }
  if (name == "loads") {
    sums<<<132, 128>>>(zeros<float>(132 * 128 * 32), zeros<float>(132 * 128));
    copies<<<132, 128>>>(zeros<float>(132 * 128 * 8), zeros<float>(132 * 128 * 8));
  }
  if (name == "flops") {
    arithmetic<<<3, 50>>>(zeros<float>(150), zeros<double>(150), zeros<__half2>(150));
  }
  int first = 0;
  const cudaError_t error = cudaMemcpy(&first, data, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("%s %d\n", cudaGetErrorName(error), first);
}
