// CUB's radix sort of random 32-bit keys with their indices: warp votes, shared-memory ranking,
// scattered stores, and blocks that poll for their predecessors' counts.
// Usage: radix_sort [keys]
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cub/device/device_radix_sort.cuh>
#include <numeric>
#include <random>
#include <vector>

#define CHECK(call)                                                      \
  do {                                                                   \
    cudaError_t status = (call);                                         \
    if (status != cudaSuccess) {                                         \
      std::printf("FAIL: %s: %s\n", #call, cudaGetErrorString(status));  \
      std::exit(1);                                                      \
    }                                                                    \
  } while (0)

static cub::DoubleBuffer<unsigned> upload(const std::vector<unsigned>& host) {
  const size_t bytes = host.size() * sizeof(unsigned);
  unsigned *current, *alternate;
  CHECK(cudaMalloc(&current, bytes));
  CHECK(cudaMalloc(&alternate, bytes));
  CHECK(cudaMemcpy(current, host.data(), bytes, cudaMemcpyHostToDevice));
  return {current, alternate};
}

static void download(std::vector<unsigned>& host, cub::DoubleBuffer<unsigned> device) {
  const size_t bytes = host.size() * sizeof(unsigned);
  CHECK(cudaMemcpy(host.data(), device.Current(), bytes, cudaMemcpyDeviceToHost));
  for (unsigned* buffer : device.d_buffers) CHECK(cudaFree(buffer));
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? std::atoi(argv[1]) : 1 << 18;
  if (n < 1 || n > 1 << 27) {
    std::printf("FAIL: keys must be in 1..2^27\n");
    return 2;
  }

  std::mt19937 rng(5);
  std::vector<unsigned> keys(n), sorted(n), index(n);
  for (unsigned& key : keys) key = rng();
  std::iota(index.begin(), index.end(), 0u);

  cub::DoubleBuffer<unsigned> d_keys = upload(keys), d_index = upload(index);
  void* d_scratch = nullptr;
  size_t scratch_bytes = 0;
  CHECK(cub::DeviceRadixSort::SortPairs(d_scratch, scratch_bytes, d_keys, d_index, n));
  CHECK(cudaMalloc(&d_scratch, scratch_bytes));
  CHECK(cub::DeviceRadixSort::SortPairs(d_scratch, scratch_bytes, d_keys, d_index, n));
  download(sorted, d_keys);
  download(index, d_index);
  CHECK(cudaFree(d_scratch));

  // Pairs that come from the input and strictly rise are all of it, in stable order.
  int wrong = 0;
  for (int i = 0; i < n; ++i) {
    const bool from_input = index[i] < keys.size() && keys[index[i]] == sorted[i];
    const bool rises = i == 0 || sorted[i - 1] < sorted[i] ||
                       (sorted[i - 1] == sorted[i] && index[i - 1] < index[i]);
    wrong += !(from_input && rises);
  }
  std::printf("%s radix_sort n=%d wrong=%d\n", wrong ? "FAIL" : "PASS", n, wrong);
  return wrong ? 1 : 0;
}
