// Kernels whose output depends on the order of their threads, on a GPU that they fill.

#include "cases.h"

constexpr unsigned kBlocks = 300;
constexpr unsigned kBlockSize = 256;
constexpr unsigned kThreads = kBlocks * kBlockSize;

__global__ void draw_tickets(unsigned* results, unsigned* counters) {
  const unsigned thread = thread_in_grid();
  const unsigned ticket = atomicAdd(&counters[scramble(thread) % 512], 1);
  results[thread] = ticket + atomicExch(&counters[512 + ticket], thread);
}

__global__ void add_floats(unsigned* results, unsigned* counters) {
  const unsigned thread = thread_in_grid();
  float* sum = reinterpret_cast<float*>(&counters[thread % 61 * 8]);
  results[thread] = __float_as_uint(atomicAdd(sum, __expf(__sinf(thread) * 9)));
}

__global__ void overwrite(unsigned* results, unsigned* counters) {
  __shared__ volatile unsigned shared[8];
  volatile unsigned* words = counters;
  unsigned value = thread_in_grid();
  for (unsigned step = 0; step <= blockIdx.x % 3; ++step) {
    shared[value % 8] = value;
    words[scramble(value) % 4096] = shared[value % 8];
    value = scramble(value + words[value % 4096]);
  }
  results[thread_in_grid()] = value;
}

__global__ void observe_machine(unsigned* results, unsigned* counters) {
  unsigned sm = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  unsigned value = sm + clock() + counters[scramble(thread_in_grid()) % kThreads];
  if (threadIdx.x == 0) value += static_cast<unsigned>(reinterpret_cast<uintptr_t>(malloc(16)));
  if (thread_in_grid() % 5000 == 0) printf("block %u on SM %u\n", blockIdx.x, sm);
  results[thread_in_grid()] = value;
}

template <void (*kKernel)(unsigned*, unsigned*)>
void print_digest() {
  auto* results = managed<unsigned>(kThreads);
  kKernel<<<kBlocks, kBlockSize>>>(results, managed<unsigned>(kThreads));
  cudaDeviceSynchronize();
  unsigned digest = 0;
  for (unsigned thread = 0; thread < kThreads; ++thread)
    digest = scramble(digest + results[thread]);
  std::printf("digest %08x\n", digest);
}

int main(int argc, char** argv) {
  const Case cases[] = {
      {"tickets", print_digest<draw_tickets>},
      {"float-sums", print_digest<add_floats>},
      {"overwrites", print_digest<overwrite>},
      {"machine", print_digest<observe_machine>},
  };
  return run_cases(argc, argv, cases);
}
