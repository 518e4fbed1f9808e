// Kernels that share the GPU, and what a program sees of an older one.

#include "cases.h"

__global__ void race(unsigned* counter, unsigned* digest, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    atomicXor(digest, scramble(atomicAdd(counter, 1) + thread_in_grid()));
  }
  if (thread_in_grid() == 0) printf("after %d rounds\n", rounds);
}

__global__ void consume(volatile int* flag) {
  while (flag[0] == 0) {
  }
  flag[1] = flag[0] + 1;
}

__global__ void produce(int* flag) { *flag = 41; }

__global__ void rotate(int* out) { out[thread_in_grid()] = __shfl_xor_sync(~0U, threadIdx.x, 1); }

// It walks 64 KiB twice, so the second walk hits only in an L1 that is larger.
__global__ void walk(const int* words, int* out) {
  int sum = 0;
  for (int step = 0; step < 1024; ++step) sum += words[step % 512 * 32 + sum + threadIdx.x];
  *out = sum;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  return stream;
}

void racing() {
  unsigned* words = managed<unsigned>(2);
  for (const int rounds : {60, 30, 5}) race<<<40, 128, 0, new_stream()>>>(words, words + 1, rounds);
  expect_value(words[0], 40U * 128 * 95);
  std::printf("digest %x\n", words[1]);
}

void consumer_first() {
  int* flag = managed<int>(2);
  consume<<<1, 1, 0, new_stream()>>>(flag);
  produce<<<1, 1, 0, new_stream()>>>(flag);
  expect_value(flag[1], 42);
}

void fault_beside() {
  consume<<<1, 1, 0, new_stream()>>>(managed<int>(2));
  produce<<<1, 1, 0, new_stream()>>>(nullptr);
}

void shuffle() {
  constexpr unsigned kBlocks = 200;
  int* out = managed<int>(kBlocks * 32);
  for (int launch = 0; launch < 2; ++launch) rotate<<<kBlocks, 32>>>(out);
  expect(out, kBlocks * 32, [](unsigned index) { return static_cast<int>(index % 32 ^ 1); });
}

void carveouts() {
  int* words = managed<int>(1 << 15);
  const auto launch = [&] { walk<<<1, 32>>>(words, words + (1 << 14)); };
  cudaDeviceSetCacheConfig(cudaFuncCachePreferShared);
  launch();
  cudaFuncSetCacheConfig(walk, cudaFuncCachePreferL1);
  launch();
  cudaFuncSetAttribute(walk, cudaFuncAttributePreferredSharedMemoryCarveout, 100);
  launch();
  cudaLaunchAttribute attribute{cudaLaunchAttributePreferredSharedMemoryCarveout};
  attribute.val.sharedMemCarveout = 0;
  const cudaLaunchConfig_t config{1, 32, 0, nullptr, &attribute, 1};
  cudaLaunchKernelEx(&config, walk, words, words + (1 << 14));
}

void properties() {
  cudaDeviceProp p{};
  cudaGetDeviceProperties(&p, 0);
  std::printf("%d.%d %d %d %d %zu %d %d %d %d\n", p.major, p.minor, p.multiProcessorCount,
              p.maxThreadsPerMultiProcessor, p.regsPerBlock, p.sharedMemPerMultiprocessor >> 10,
              p.maxGridSize[0], p.maxTexture1D, p.streamPrioritiesSupported,
              p.concurrentManagedAccess);
}

int main(int argc, char** argv) {
  const Case cases[] = {{"racing", racing},       {"consumer-first", consumer_first},
                        {"shuffle", shuffle},     {"fault-beside", fault_beside},
                        {"carveouts", carveouts}, {"properties", properties}};
  return run_cases(argc, argv, cases);
}
