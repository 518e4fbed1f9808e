// Launches for --html, --trace and --csv. The first argument picks them.

#include <cstdio>
#include <cstdlib>
#include <string>

struct script {};

template <typename Tag>
__global__ void tagged(float* data, int rounds) {
  float value = data[threadIdx.x];  // </script><!-- <img src=x onerror="document.title='run'">
  for (int round = 0; round < rounds; ++round) value = value * 1.5f + 1;
  data[threadIdx.x] = value;
}

__global__ void gather(float* out, const float* in, int stride) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  out[index] = 2.5f * in[index * stride];
}

constexpr int kBytes = 1 << 20;

void in_two_streams(float* data, int stride) {
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  float* pinned;
  cudaMallocHost(&pinned, 4096);
  cudaMemset(data, 0, kBytes);
  cudaMemcpyAsync(data, pinned, 4096, cudaMemcpyDefault, second);
  cudaDeviceSynchronize();
  tagged<script><<<1, 32, 0, first>>>(data, 4000);
  tagged<script><<<1, 32, 0, second>>>(data + 32, 4000);
  gather<<<16, 256>>>(data, data + 4096, stride);
  cudaMemcpyAsync(pinned, data, 128, cudaMemcpyDeviceToHost, first);
}

void in_a_graph(float* data) {
  cudaStream_t origin, side;
  cudaStreamCreate(&origin);
  cudaStreamCreate(&side);
  cudaEvent_t fork, join;
  cudaEventCreate(&fork);
  cudaEventCreate(&join);
  cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal);
  cudaMemsetAsync(data, 0, 256, origin);
  cudaEventRecord(fork, origin);
  cudaStreamWaitEvent(side, fork);
  tagged<int><<<1, 32, 0, origin>>>(data, 3000);
  tagged<int><<<1, 32, 0, side>>>(data + 32, 4000);
  cudaEventRecord(join, side);
  cudaStreamWaitEvent(origin, join);
  cudaGraph_t graph;
  cudaStreamEndCapture(origin, &graph);
  cudaGraphExec_t ready;
  cudaGraphInstantiate(&ready, graph);
  cudaGraphLaunch(ready, origin);
}

int main(int argc, char** argv) {
  const std::string scenario = argv[1];
  const int number = argc > 2 ? std::atoi(argv[2]) : 1;
  if (scenario == "devices") cudaSetDevice(1);
  float* data;
  cudaMalloc(&data, kBytes);
  if (scenario == "streams" || scenario == "devices") in_two_streams(data, number);
  if (scenario == "graph") in_a_graph(data);
  if (scenario == "fault") gather<<<1, 32>>>(data, nullptr, 1);
  if (scenario == "many") {
    cudaMemset(data, 0, kBytes);
    for (int launch = 0; launch < number; ++launch) tagged<int><<<1, 32>>>(data, launch % 7);
  }
  if (cudaDeviceSynchronize() != cudaSuccess) std::abort();
}
