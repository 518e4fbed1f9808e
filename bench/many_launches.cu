// Many small launches in four streams, few of them alike: the worst case for a report's size.

#include <cstdio>
#include <cstdlib>

template <int kKind>
__global__ void step(float* data, int rounds, int stride) {
  float* own = data + (blockIdx.x * blockDim.x + threadIdx.x) * stride;
  float value = *own;
  for (int round = 0; round < rounds; ++round) value = value * 0.5f + kKind;
  *own = value;
}

int main(int argc, char** argv) {
  constexpr int kStreams = 4;
  constexpr int kFloats = 1 << 14;
  const int launches = argc > 1 ? std::atoi(argv[1]) : 10000;
  float* data;
  cudaMalloc(&data, kStreams * kFloats * sizeof(float));
  cudaMemset(data, 0, kStreams * kFloats * sizeof(float));
  cudaStream_t streams[kStreams];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);

  const decltype(&step<0>) kernels[] = {step<0>, step<1>, step<2>, step<3>, step<4>};
  for (int launch = 0; launch < launches; ++launch) {
    const int stream = launch % kStreams;
    kernels[launch % 5]<<<1 + launch % 3, 64, 0, streams[stream]>>>(data + stream * kFloats,
                                                                    launch % 101, 1 + launch % 7);
  }
  std::puts(cudaDeviceSynchronize() == cudaSuccess ? "PASS" : "FAIL");
}
