// Kernels for `--apply reconverge`. The argument names the one to run.

#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>
#include <warpwise/reconverge.cuh>

constexpr int kThreads = 64;
constexpr int kTasks = 16 * kThreads;

__device__ unsigned mix(unsigned value) {
#pragma unroll
  for (int round = 0; round < 16; ++round) value = (value ^ (value >> 15)) * 2654435761U;
  return value;
}

__device__ int steps_of(unsigned task) { return task * task * 2654435761U >> 29 == 0 ? 24 : 1; }

__device__ unsigned walk(unsigned task) {
  unsigned value = task;
#pragma unroll 1
  for (int left = steps_of(task); left > 0; --left) value = mix(value + left);
  return value;
}

__global__ void uneven(unsigned* out) {
  for (int task = threadIdx.x; task < kTasks; task += kThreads) out[task] += walk(task);
}

__global__ void queued(unsigned* out) {
  for (unsigned task; (task = atomicAdd(&out[kTasks], 1)) < kTasks;) out[task] = walk(task);
}

__global__ void hinted(unsigned* out) {
  WARPWISE_PREDICT(step, 13);
  for (int task = threadIdx.x; task < kTasks; task += kThreads) {
    unsigned value = task;
    for (int left = steps_of(task); left > 0; --left) {
      WARPWISE_RECONVERGE(step);
      value = mix(value + left);
    }
    out[task] = value;
  }
}

// All threads take as many steps, so the votes only cost time.
__global__ void losing(unsigned* out) {
  WARPWISE_PREDICT(even);
  for (int task = threadIdx.x; task < kTasks; task += kThreads) {
    unsigned value = task;
    for (int left = 4 + task / kThreads; left > 0; --left) {
      WARPWISE_RECONVERGE(even);
      value = value * value + left;
    }
    out[task] = value;
  }
}

__global__ void with_barrier(unsigned* out) {
  for (int task = threadIdx.x; task < kTasks; task += kThreads) {
    out[task] = walk(task);
    __syncthreads();  // The barrier.
  }
}

__global__ void talking(unsigned* out) {
  for (int task = threadIdx.x; task < kTasks; task += kThreads) {
    out[task] = walk(task);
    if (task % 37 == 0) printf("task %d\n", task);
  }
}

__global__ void allocating(unsigned* out) {
  if (threadIdx.x != 0) return;
  printf("once\n");
  out[0] = static_cast<unsigned>(reinterpret_cast<size_t>(malloc(5 << 20)));
  out[1] = out[0] != 0;
}

__global__ void waiting(unsigned* out) {
  volatile unsigned* flags = out;
  if (threadIdx.x != 0) return;
  flags[0] = flags[0] + 1;
  while (flags[1] == 0) {
  }
}

int main(int /*count*/, char** words) {
  const std::string name = words[1];
  unsigned* out = nullptr;
  cudaMallocManaged(&out, (kTasks + 1) * sizeof(unsigned));
  const std::pair<const char*, void (*)(unsigned*)> kernels[] = {{"uneven", uneven},
                                                                 {"queued", queued},
                                                                 {"hinted", hinted},
                                                                 {"losing", losing},
                                                                 {"with_barrier", with_barrier},
                                                                 {"talking", talking},
                                                                 {"allocating", allocating},
                                                                 {"waiting", waiting}};
  for (const auto& [known, kernel] : kernels) {
    if (name == known) kernel<<<1, kThreads>>>(out);
  }
  if (name == "waiting") {
    volatile unsigned* flags = out;
    while (flags[0] == 0) cudaStreamQuery(nullptr);
    flags[1] = 1;
  }
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;

  unsigned digest = 0;
  for (int index = 0; index <= kTasks; ++index) digest = digest * 31 + out[index];
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, uneven);
  printf("digest %u\nregisters %d\n", digest, attributes.numRegs);
}
