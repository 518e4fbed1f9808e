// Thrust and CUB, against the standard library's algorithms.

#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <algorithm>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <map>
#include <numeric>
#include <vector>

#include "cases.h"

using Words = std::vector<unsigned>;
using DeviceWords = thrust::device_vector<unsigned>;

// Several tiles of every algorithm, so that blocks look back at each other, and a ragged last one.
constexpr unsigned kCount = 40009;

Words random_words(unsigned limit, unsigned count = kCount) {
  Words words(count);
  for (unsigned index = 0; index < count; ++index) words[index] = scramble(index + limit) % limit;
  return words;
}

Words sorted(Words words) {
  std::sort(words.begin(), words.end());
  return words;
}

unsigned* raw(DeviceWords& words) { return words.data().get(); }

void expect_words(const DeviceWords& results, const Words& wanted) {
  Words copy(results.size());
  thrust::copy(results.begin(), results.end(), copy.begin());
  expect_value(copy.size(), wanted.size());
  expect(copy.data(), std::min(copy.size(), wanted.size()),
         [&](unsigned at) { return wanted[at]; });
}

struct IsOdd {
  __host__ __device__ bool operator()(unsigned word) const { return word % 2 != 0; }
};

struct Scramble {
  __host__ __device__ unsigned operator()(unsigned word) const { return scramble(word); }
};

struct ByLastDigit {
  __host__ __device__ bool operator()(unsigned a, unsigned b) const { return a % 10 < b % 10; }
};

void transform_and_reduce() {
  Words words = random_words(1000);
  DeviceWords device = words;
  thrust::transform(device.begin(), device.end(), device.begin(), Scramble());
  std::transform(words.begin(), words.end(), words.begin(), Scramble());
  expect_words(device, words);
  expect_value(thrust::reduce(device.begin(), device.end()),
               std::accumulate(words.begin(), words.end(), 0u));
  expect_value(thrust::max_element(device.begin(), device.end()) - device.begin(),
               std::max_element(words.begin(), words.end()) - words.begin());
}

void scan() {
  Words words = random_words(1000);
  DeviceWords device = words;
  thrust::inclusive_scan(device.begin(), device.end(), device.begin());
  std::partial_sum(words.begin(), words.end(), words.begin());
  expect_words(device, words);
}

void compact() {
  Words words = random_words(1000);
  const DeviceWords device = words;
  DeviceWords odd(kCount);
  odd.resize(thrust::copy_if(device.begin(), device.end(), odd.begin(), IsOdd()) - odd.begin());
  words.erase(std::stable_partition(words.begin(), words.end(), IsOdd()), words.end());
  expect_words(odd, words);
}

void radix_sort_and_reduce_by_key() {
  const Words keys = random_words(3001);
  const Words values = random_words(100);
  DeviceWords device_keys = keys, device_values = values, groups(kCount), sums(kCount);
  thrust::sort_by_key(device_keys.begin(), device_keys.end(), device_values.begin());
  expect_words(device_keys, sorted(keys));
  const auto ends = thrust::reduce_by_key(device_keys.begin(), device_keys.end(),
                                          device_values.begin(), groups.begin(), sums.begin());
  sums.resize(ends.second - sums.begin());

  std::map<unsigned, unsigned> by_key;
  for (unsigned index = 0; index < kCount; ++index) by_key[keys[index]] += values[index];
  Words wanted;
  for (const auto& [key, sum] : by_key) wanted.push_back(sum);
  expect_words(sums, wanted);
}

void merge_sort() {
  Words words = random_words(~0u);
  DeviceWords device = words;
  thrust::stable_sort(device.begin(), device.end(), ByLastDigit());
  std::stable_sort(words.begin(), words.end(), ByLastDigit());
  expect_words(device, words);
}

/// Calls one of CUB's device-wide algorithms twice: for the size of its storage, and to run.
template <typename Algorithm>
void with_storage(Algorithm algorithm) {
  size_t bytes = 0;
  algorithm(nullptr, bytes);
  expect_value(algorithm(managed<char>(bytes), bytes), cudaSuccess);
}

void histogram() {
  const Words words = random_words(1000);
  DeviceWords device = words, bins(50);
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(storage, bytes, raw(device), raw(bins), 51, 0u,
                                               1000u, int{kCount});
  });
  Words wanted(50);
  for (const unsigned word : words) ++wanted[word / 20];
  expect_words(bins, wanted);
}

void segmented_reduce() {
  const Words words = random_words(1000);
  const Words offsets = sorted(random_words(kCount, 13));
  DeviceWords device = words, device_offsets = offsets, sums(12);
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceSegmentedReduce::Sum(storage, bytes, raw(device), raw(sums), 12,
                                           raw(device_offsets), raw(device_offsets) + 1);
  });
  Words wanted;
  for (unsigned each = 0; each < 12; ++each) {
    wanted.push_back(std::accumulate(&words[offsets[each]], &words[offsets[each + 1]], 0u));
  }
  expect_words(sums, wanted);
}

constexpr unsigned kBlockSize = 96;
constexpr unsigned kItems = 3;

__global__ void sort_scan_and_reduce(unsigned* words, unsigned* warp_sums) {
  using Sort = cub::BlockRadixSort<unsigned, kBlockSize, kItems>;
  using Scan = cub::BlockScan<unsigned, kBlockSize>;
  using Reduce = cub::WarpReduce<unsigned>;
  __shared__ Sort::TempStorage for_sort;
  __shared__ Scan::TempStorage for_scan;
  __shared__ Reduce::TempStorage for_reduce[kBlockSize / 32];
  unsigned items[kItems];
  cub::LoadDirectBlocked(threadIdx.x, words, items);
  Sort(for_sort).Sort(items);
  Scan(for_scan).InclusiveSum(items, items);
  cub::StoreDirectBlocked(threadIdx.x, words, items);
  const unsigned sum = Reduce(for_reduce[threadIdx.x / 32]).Sum(items[0]);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
}

void block_and_warp() {
  Words words = random_words(100000, kBlockSize * kItems);
  DeviceWords device = words, warp_sums(kBlockSize / 32);
  sort_scan_and_reduce<<<1, kBlockSize>>>(raw(device), raw(warp_sums));
  words = sorted(words);
  std::partial_sum(words.begin(), words.end(), words.begin());
  expect_words(device, words);
  Words wanted(kBlockSize / 32);
  for (unsigned each = 0; each < kBlockSize; ++each) wanted[each / 32] += words[each * kItems];
  expect_words(warp_sums, wanted);
}

int main(int argc, char** argv) {
  const Case cases[] = {
      {"transform-and-reduce", transform_and_reduce},
      {"scan", scan},
      {"compact", compact},
      {"radix-sort-and-reduce-by-key", radix_sort_and_reduce_by_key},
      {"merge-sort", merge_sort},
      {"histogram", histogram},
      {"segmented-reduce", segmented_reduce},
      {"block-and-warp", block_and_warp},
  };
  return run_cases(argc, argv, cases);
}
