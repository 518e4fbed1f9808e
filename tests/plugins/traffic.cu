// Reads, writes and atomics over more memory than the tests' caches hold, some of it reused.

#include <unistd.h>

#include <cstdio>
#include <vector>

constexpr unsigned kWords = 1 << 17;
constexpr unsigned kHotWords = 1 << 11;

__global__ void stir(const unsigned* in, unsigned* out, unsigned* bins) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned sum = 0;
  for (unsigned at = thread; at < kWords; at += gridDim.x * blockDim.x) {
    sum += in[at] + in[(at / 32 * 2654435761u >> 8) % kHotWords];
    out[at] = sum;
  }
  atomicAdd(&bins[thread * 37 % 4096], sum);
}

int main() {
  // A plug-in's relative path must outlast this.
  if (chdir("/") != 0) return 1;
  std::vector<unsigned> host(kWords);
  for (unsigned at = 0; at < kWords; ++at) host[at] = at * at;
  unsigned* words = nullptr;
  cudaMalloc(&words, 3 * kWords * sizeof(unsigned));
  cudaMemset(words, 0, 3 * kWords * sizeof(unsigned));
  cudaMemcpy(words, host.data(), kWords * sizeof(unsigned), cudaMemcpyHostToDevice);
  stir<<<12, 256>>>(words, words + kWords, words + 2 * kWords);
  stir<<<12, 256>>>(words + kWords, words, words + 2 * kWords);
  cudaMemcpy(host.data(), words + 2 * kWords, 4096 * sizeof(unsigned), cudaMemcpyDeviceToHost);
  unsigned hash = 0;
  for (unsigned at = 0; at < 4096; ++at) hash = hash * 31 + host[at];
  std::printf("%08x\n", hash);
}
