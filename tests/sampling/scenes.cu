// Launches for sampled mode to judge. Usage: scenes NAME
// Most kernels add to memory, so a block that runs twice or never changes the checksum.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include <cstdio>
#include <string>
#include <vector>

constexpr int kWords = 1 << 20;
constexpr int kBlock = 128;

__device__ unsigned thread_number() {
  return (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ unsigned churn(unsigned value, int rounds) {
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) value = value * 1664525 + (value >> 7) + 1;
  return value;
}

__global__ void stream(const unsigned* in, unsigned* out, unsigned step) {
  out[thread_number()] += in[thread_number()] + step;
}

__global__ void staged(const unsigned* in, unsigned* out) {
  __shared__ uint4 held[kBlock];
  __pipeline_memcpy_async(&held[threadIdx.x], &in[4 * thread_number()], sizeof(uint4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[thread_number()] += held[threadIdx.x].y + 1;
}

// From block `first` on, `count` blocks do `many` rounds, and each later block `slope` more.
__global__ void uneven(unsigned* out, unsigned first, unsigned count, int many, float slope) {
  const int rounds = (blockIdx.x - first < count ? many : 4) + int(slope * blockIdx.x);
  out[thread_number()] += churn(thread_number(), rounds);
}

// One block runs an unrolled loop that the others never reach.
__global__ void long_tail(float* out, unsigned block, int many) {
  float value = out[thread_number()];
  for (int i = 0; i < (blockIdx.x == block ? many : 2); ++i) value = value * 0.5f + 1;
  out[thread_number()] = value;
}

// Either way it runs as many instructions.
__global__ void either(float* out, bool special) {
  float value = out[thread_number()];
  if (special) {
#pragma unroll
    for (int i = 0; i < 128; ++i) asm volatile("sin.approx.ftz.f32 %0, %0;" : "+f"(value));
  } else {
#pragma unroll
    for (int i = 0; i < 128; ++i) asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(value));
  }
  out[thread_number()] = value;
}

__global__ void naps(unsigned* out, unsigned ns) {
  __nanosleep(ns);
  out[thread_number()] += 1;
}

__global__ void hot(unsigned* out) {
  if (threadIdx.x % 4 == 0) atomicAdd(reinterpret_cast<float*>(out), 1.0f);
  out[32 + thread_number()] += 1;
}

__global__ void gather(const unsigned* in, unsigned* out, unsigned mask) {
  unsigned sum = 1;
  for (unsigned i = 0; i < 8; ++i) {
    sum += in[((churn(thread_number() / 32 * 8 + i, 3) >> 9) * 32 + threadIdx.x % 32) & mask];
  }
  out[thread_number()] += sum;
}

// Each warp's words start in another sector of a line, and it leaves the next warp a gap.
__global__ void skewed(const unsigned* in, unsigned* out) {
  out[thread_number()] += in[thread_number() / 32 * 72 + threadIdx.x % 32];
}

__global__ void scattered(const unsigned* in, unsigned* out) {
  out[thread_number()] += in[churn(thread_number(), 3) % kWords];
}

// One wave, whose blocks go through the planes together and read each other's rows.
__global__ void planes(const unsigned* in, unsigned* out) {
  const unsigned plane = gridDim.x * kBlock;
  for (unsigned i = thread_number() + plane; i < kWords - plane; i += plane) {
    out[i] = in[i - kBlock] + in[i] + in[i + kBlock];
  }
}

__global__ void locked(unsigned* out) {
  if (threadIdx.x != 0) return;
  while (atomicCAS(&out[0], 0, 1) != 0) {
  }
  __threadfence();
  *(volatile unsigned*)&out[1] += 1;
  __threadfence();
  atomicExch(&out[0], 0);
}

// The loop ends on a flag of its own, and not on what it polls.
template <bool kFences>
__global__ void two_locks(unsigned* out) {
  unsigned* first = &out[blockIdx.x % 4];
  unsigned* second = &out[4 + blockIdx.x % 3];
  for (bool done = threadIdx.x != 0; !done;) {
    if (atomicCAS(first, 0, 1) != 0) continue;
    if (atomicCAS(second, 0, 1) == 0) {
      atomicAdd(&out[8], 1);
      if (kFences) __threadfence();
      atomicExch(second, 0);
      done = true;
    }
    atomicExch(first, 0);
  }
}

// Its loop has atomics with results, and waits for nothing.
__global__ void claims(unsigned* out, int count) {
  for (int i = 0; i < count; ++i) {
    if (atomicCAS(&out[32 + thread_number() + i], 0, 1) == 0) atomicAdd(&out[0], 1);
  }
}

// The load is plain, so nothing shows that it polls. Each block waits for the one `distance` on.
__global__ void chained(unsigned* out, int distance) {
  out[1024 + thread_number()] += churn(thread_number(), 100);
  if (threadIdx.x != 0) return;
  const unsigned other = blockIdx.x + distance;
  for (unsigned seen = other >= gridDim.x; seen == 0;) {
    asm volatile("ld.global.cg.u32 %0, [%1];" : "=r"(seen) : "l"(&out[other]) : "memory");
  }
  out[blockIdx.x] = 1;
}

__global__ void together(unsigned* out) {
  out[thread_number()] += 1;
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0) out[kWords - 1 - threadIdx.x] = out[kBlock + threadIdx.x];
}

__global__ void clocked(unsigned* out) { out[thread_number()] += clock64() >= 0; }

__global__ void speaks(unsigned* out) {
  out[thread_number()] += churn(thread_number(), 30);
  if (threadIdx.x == 0) printf("block %u\n", blockIdx.x);
}

__global__ void strays(unsigned* out, unsigned first, unsigned* wild) {
  (blockIdx.x >= first ? wild : out)[thread_number()] += churn(thread_number(), 30);
}

void in_two_streams(int blocks, unsigned* a, unsigned* b) {
  for (unsigned* out : {a, b}) {
    cudaStream_t own;
    cudaStreamCreate(&own);
    uneven<<<blocks, kBlock, 0, own>>>(out, 0, blocks, blocks < 100 ? 400 : 60, 0);
  }
}

// The graph has one launch, or two that may overlap.
void in_graph(bool forks, unsigned* a, unsigned* b) {
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  for (unsigned* out : {a, b}) {
    unsigned first = 0, count = 256;
    int many = 100;
    float slope = 0;
    void* arguments[] = {&out, &first, &count, &many, &slope};
    const cudaKernelNodeParams launch{reinterpret_cast<void*>(uneven), count, kBlock, 0, arguments};
    cudaGraphNode_t node;
    if (forks || out == a) cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch);
  }
  cudaGraphExec_t ready;
  cudaGraphInstantiate(&ready, graph, 0);
  for (int step = 0; step < 6; ++step) cudaGraphLaunch(ready, nullptr);
}

// Writes to the device, and then to the host, where a probe must not.
__global__ void both(unsigned* out, unsigned* host) {
  out[thread_number()] += 1;
  host[thread_number()] += 1;
}

void with_host_memory(unsigned* a, unsigned* b) {
  static unsigned host[4 * kBlock];
  unsigned* mapped;
  cudaHostRegister(host, sizeof host, cudaHostRegisterMapped);
  cudaHostGetDevicePointer(&mapped, host, 0);
  for (int step = 0; step < 4; ++step) both<<<4, kBlock>>>(b, mapped);
  stream<<<4, kBlock>>>(mapped, a, 0);
}

void play(const std::string& scene, unsigned* a, unsigned* b) {
  if (scene == "stream") stream<<<dim3(128, 64), kBlock>>>(a, b, 1);
  if (scene == "staged") staged<<<2048, kBlock>>>(a, b);
  if (scene == "triangle") uneven<<<1024, kBlock>>>(b, 0, 0, 0, 0.04f);
  if (scene == "outlier") uneven<<<2048, kBlock>>>(b, 1900, 1, 3000, 0);
  if (scene == "long-tail") long_tail<<<2048, kBlock>>>(reinterpret_cast<float*>(b), 1900, 20'000);
  if (scene == "part-wave") uneven<<<67, kBlock>>>(b, 0, 67, 300, 0);
  if (scene == "skewed") skewed<<<2048, kBlock>>>(a, b);
  if (scene == "scattered") scattered<<<1024, kBlock>>>(a, b);
  if (scene == "planes") planes<<<512, kBlock>>>(a, b);
  if (scene == "hot") hot<<<4096, kBlock>>>(b);
  if (scene == "small") {
    for (int blocks = 1; blocks < 40; blocks += 9) stream<<<blocks, kBlock>>>(a, b, 1);
  }
  if (scene == "ping-pong" || scene == "large-ping-pong") {
    const int blocks = scene == "ping-pong" ? 32 : 2048;
    for (int step = 0; step < (blocks == 32 ? 40 : 8); ++step) {
      stream<<<blocks, kBlock>>>(step % 2 ? b : a, step % 2 ? a : b, step);
    }
  }
  for (int step = 0; step < 6; ++step) {
    const bool last = step == 5;
    if (scene == "other-work") uneven<<<32, kBlock>>>(b, 20, 1, last ? 200 : 4, 0);
    if (scene == "other-ending") uneven<<<1024, kBlock>>>(b, 512, 512, last ? 40 : 4, 0);
    if (scene == "other-pipe") either<<<32, kBlock>>>(reinterpret_cast<float*>(b), last);
    if (scene == "other-sleep") naps<<<32, kBlock>>>(b, last ? 20'000 : 100);
    if (scene == "other-reach") gather<<<8, kBlock>>>(a, b, last ? 0x3FFF : 0xFF);
  }
  if (scene == "host-memory") with_host_memory(a, b);
  if (scene == "locked") locked<<<96, kBlock>>>(b);
  if (scene == "two-locks") two_locks<true><<<24, kBlock>>>(b);
  if (scene == "unfenced-locks") two_locks<false><<<24, kBlock>>>(b);
  if (scene == "claims") claims<<<1024, kBlock>>>(b, 5);
  if (scene == "clocked") clocked<<<2048, kBlock>>>(b);
  if (scene == "together") {
    void* arguments[] = {&b};
    cudaLaunchCooperativeKernel(reinterpret_cast<void*>(together), 64, kBlock, arguments);
  }
  if (scene == "backwards") chained<<<128, kBlock>>>(b, -1);
  if (scene == "forwards") chained<<<128, kBlock>>>(b, 1);
  if (scene == "stuck") chained<<<128, kBlock>>>(b, 0);
  if (scene == "speaks") speaks<<<1024, kBlock>>>(b);
  if (scene == "early-fault") strays<<<1024, kBlock>>>(b, 0, nullptr);
  if (scene == "late-fault") strays<<<1024, kBlock>>>(b, 700, nullptr);
  if (scene == "graph" || scene == "forked-graph") in_graph(scene != "graph", a, b);
  if (scene == "narrow-streams") in_two_streams(60, a, b);
  if (scene == "wide-streams") in_two_streams(1024, a, b);
}

int main(int, char** argv) {
  std::vector<unsigned> words(2 * kWords);
  for (int i = 0; i < kWords; ++i) words[i] = i;
  unsigned* a;
  cudaMalloc(&a, words.size() * sizeof(unsigned));
  cudaMemcpy(a, words.data(), words.size() * sizeof(unsigned), cudaMemcpyHostToDevice);
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  cudaEventRecord(start);
  play(argv[1], a, a + kWords);
  cudaEventRecord(stop);
  const cudaError_t status =
      cudaMemcpy(words.data(), a, words.size() * sizeof(unsigned), cudaMemcpyDeviceToHost);
  unsigned long long checksum = 0;
  for (const unsigned word : words) checksum = checksum * 31 + word;
  float ms = 0;
  cudaEventElapsedTime(&ms, start, stop);
  std::fprintf(stderr, "events: %f ns\n", ms * 1e6);
  std::printf("%s %llx\n", cudaGetErrorName(status), checksum);
}
