// Threads that work together: atomics, warp intrinsics, barriers and cooperative groups.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_fp16.h>

#include "cases.h"

namespace cg = cooperative_groups;

constexpr unsigned kBlocks = 2;
constexpr unsigned kBlockSize = 128;
constexpr unsigned kThreads = kBlocks * kBlockSize;
constexpr unsigned kAllLanes = 0xFFFFFFFF;

__host__ __device__ unsigned value_of(unsigned thread) { return scramble(thread) % 1000; }

/// Adds up `term(other)` over the threads of the aligned group of `size` that `thread` is in.
template <typename Term>
unsigned sum_in_group(unsigned thread, unsigned size, Term term) {
  unsigned sum = 0;
  for (unsigned other = thread / size * size; other < (thread / size + 1) * size; ++other) {
    sum += term(other);
  }
  return sum;
}

template <typename Test>
unsigned lanes_where(unsigned thread, Test test) {
  return sum_in_group(thread, 32,
                      [&](unsigned other) { return test(other) ? 1u << other % 32 : 0; });
}

template <unsigned (*kOnDevice)(unsigned thread)>
__global__ void apply(unsigned* results) {
  results[thread_in_grid()] = kOnDevice(thread_in_grid());
}

template <unsigned (*kOnDevice)(unsigned thread), typename Expected>
void compare(Expected expected) {
  auto* results = managed<unsigned>(kThreads);
  apply<kOnDevice><<<kBlocks, kBlockSize>>>(results);
  expect(results, kThreads, expected);
}

__device__ unsigned shuffle(unsigned thread) {
  const unsigned value = value_of(thread);
  return __shfl_sync(kAllLanes, value, thread * 7, 16) + 3 * __shfl_up_sync(kAllLanes, value, 3) +
         5 * __shfl_down_sync(kAllLanes, value, 2, 8) +
         7 * static_cast<unsigned>(__shfl_xor_sync(kAllLanes, 1.0 * value, 21));
}

unsigned expected_shuffle(unsigned thread) {
  return value_of(thread / 16 * 16 + thread * 7 % 16) +
         3 * value_of(thread % 32 < 3 ? thread : thread - 3) +
         5 * value_of(thread % 8 < 6 ? thread + 2 : thread) + 7 * value_of(thread ^ 21);
}

// The two halves of each warp meet at different instructions.
__device__ unsigned shuffle_across_branches(unsigned thread) {
  if (thread % 2 == 0) return __shfl_sync(kAllLanes, value_of(thread), thread + 1) + 1;
  return 3 * __shfl_sync(kAllLanes, thread, thread - 1);
}

__device__ unsigned vote(unsigned thread) {
  const unsigned small = __ballot_sync(kAllLanes, value_of(thread) < 400);
  if (value_of(thread) >= 400) return small;
  return __any_sync(small, value_of(thread) < 20) + 2 * __all_sync(small, value_of(thread) > 9);
}

unsigned expected_vote(unsigned thread) {
  const auto below = [&](unsigned limit) {
    return lanes_where(thread, [&](unsigned other) { return value_of(other) < limit; });
  };
  return value_of(thread) >= 400 ? below(400) : (below(20) != 0) + 2 * (below(10) == 0);
}

__device__ unsigned match_and_reduce(unsigned thread) {
  const unsigned peers = __match_any_sync(kAllLanes, value_of(thread) % 5);
  return peers ^ __reduce_add_sync(peers, thread);
}

unsigned expected_match_and_reduce(unsigned thread) {
  const auto alike = [&](unsigned other) { return value_of(other) % 5 == value_of(thread) % 5; };
  return lanes_where(thread, alike) ^
         sum_in_group(thread, 32, [&](unsigned other) { return alike(other) ? other : 0; });
}

__device__ unsigned count_at_barriers(unsigned thread) {
  const unsigned odd = __syncthreads_count(value_of(thread) % 2);
  return 4 * odd + 2 * (__syncthreads_or(thread == 5) != 0) + (__syncthreads_and(thread != 5) != 0);
}

unsigned expected_count_at_barriers(unsigned thread) {
  const auto is_odd = [](unsigned other) { return value_of(other) % 2; };
  return 4 * sum_in_group(thread, kBlockSize, is_odd) + (thread < kBlockSize ? 2 : 1);
}

// A barrier does not wait for threads that have exited.
__device__ unsigned leave_before_barrier(unsigned thread) {
  __shared__ unsigned values[40];
  if (threadIdx.x >= 40) return 0;
  values[threadIdx.x] = thread;
  __syncthreads();
  return values[39 - threadIdx.x];
}

template <unsigned kSize>
__device__ unsigned reduce_tile(unsigned thread) {
  const auto tile = cg::tiled_partition<kSize>(cg::this_thread_block());
  return cg::reduce(tile, value_of(thread), cg::plus<unsigned>()) +
         cg::inclusive_scan(tile, value_of(thread));
}

template <unsigned kSize>
void tiles() {
  compare<reduce_tile<kSize>>([](unsigned thread) {
    return sum_in_group(
        thread, kSize, [&](unsigned other) { return value_of(other) * (other <= thread ? 2 : 1); });
  });
}

__device__ unsigned rank_among_peers(unsigned thread) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const auto peers = cg::labeled_partition(warp, value_of(thread) % 3);
  return 100 * peers.size() + peers.thread_rank();
}

unsigned expected_rank_among_peers(unsigned thread) {
  return sum_in_group(thread, 32, [&](unsigned other) {
    return value_of(other) % 3 == value_of(thread) % 3 ? 100 + (other < thread) : 0;
  });
}

struct Totals {
  int sum, difference, least, most;
  unsigned up, down, all, any, parity, exchanged, taken, product;
  unsigned long long wide_sum;
  long long wide_least;
  float real_sum;
  double double_sum;
  __half2 pair_sum;
  __half half_sum;
  unsigned short short_sum;
};

template <typename T, typename Change>
__device__ void update(T* word, Change change) {
  for (T seen = 0, old; (old = atomicCAS(word, seen, change(seen))) != seen;) seen = old;
}

__device__ void contribute(Totals& totals, int thread) {
  atomicAdd(&totals.sum, thread);
  atomicSub(&totals.difference, thread);
  atomicMin(&totals.least, 50 - thread);
  atomicMax(&totals.most, thread - 50);
  atomicInc(&totals.up, 9);
  atomicDec(&totals.down, 9);
  atomicOr(&totals.any, 1u << thread % 20);
  atomicAnd(&totals.all, ~(1u << thread % 20));
  atomicXor(&totals.parity, thread == 7 ? 0 : thread);
  atomicAdd(&totals.taken, atomicExch(&totals.exchanged, thread));
  update(&totals.product, [](unsigned old) { return 3 * old + 2; });
  atomicAdd(&totals.wide_sum, 0xFFFFFFFFull);
  atomicMin(&totals.wide_least, -(1LL << 33) * thread);
  atomicAdd(&totals.real_sum, 0.5f);
  atomicAdd(&totals.double_sum, 0.25 * thread);
  atomicAdd(&totals.pair_sum, __floats2half2_rn(1, -2));
  atomicAdd(&totals.half_sum, __float2half(0.5f));
  update(&totals.short_sum, [](unsigned short old) -> unsigned short { return old + 3; });
}

__global__ void contribute_in_global(Totals* totals) { contribute(*totals, thread_in_grid()); }

__global__ void contribute_in_shared(Totals* totals) {
  __shared__ Totals shared;
  if (threadIdx.x == 0) shared = *totals;
  __syncthreads();
  contribute(shared, threadIdx.x);
  __syncthreads();
  if (threadIdx.x == 0) *totals = shared;
}

void atomics(void (*kernel)(Totals*), unsigned blocks) {
  constexpr int kCount = kThreads;
  constexpr int kSum = kCount * (kCount - 1) / 2;
  Totals& totals = *managed<Totals>();
  totals.all = ~0u;
  kernel<<<blocks, kThreads / blocks>>>(&totals);

  unsigned power = 1;
  for (int i = 0; i < kCount; ++i) power *= 3;
  expect_value(totals.sum, kSum);
  expect_value(totals.difference, -kSum);
  expect_value(totals.least, 51 - kCount);
  expect_value(totals.most, kCount - 51);
  expect_value(totals.up, kCount % 10);
  expect_value(totals.down, 10 - kCount % 10);
  expect_value(totals.any, 0x000FFFFF);
  expect_value(totals.all, 0xFFF00000);
  expect_value(totals.parity, 7);
  expect_value(totals.taken + totals.exchanged, kSum);
  expect_value(totals.product, power - 1);
  expect_value(totals.wide_sum, 0xFFFFFFFFull * kCount);
  expect_value(totals.wide_least, -(1LL << 33) * (kCount - 1));
  expect_value(totals.real_sum, kCount / 2);
  expect_value(totals.double_sum, kSum / 4.0);
  expect_value(__low2float(totals.pair_sum), kCount);
  expect_value(__high2float(totals.pair_sum), -2 * kCount);
  expect_value(__half2float(totals.half_sum), kCount / 2);
  expect_value(totals.short_sum, 3 * kCount);
}

int main(int argc, char** argv) {
  const Case cases[] = {
      {"shuffles", [] { compare<shuffle>(expected_shuffle); }},
      {"shuffle-across-branches",
       [] {
         compare<shuffle_across_branches>(
             [](unsigned thread) { return thread % 2 ? 3 * value_of(thread - 1) : thread + 2; });
       }},
      {"votes", [] { compare<vote>(expected_vote); }},
      {"match-and-reduce", [] { compare<match_and_reduce>(expected_match_and_reduce); }},
      {"counting-barriers", [] { compare<count_at_barriers>(expected_count_at_barriers); }},
      {"exit-before-barrier",
       [] {
         compare<leave_before_barrier>([](unsigned thread) {
           return thread % kBlockSize < 40 ? thread + 39 - 2 * (thread % kBlockSize) : 0;
         });
       }},
      {"tiles-of-8", tiles<8>},
      {"tiles-of-32", tiles<32>},
      {"tiles-of-64", tiles<64>},
      {"labeled-partition", [] { compare<rank_among_peers>(expected_rank_among_peers); }},
      {"global-atomics", [] { atomics(contribute_in_global, kBlocks); }},
      {"shared-atomics", [] { atomics(contribute_in_shared, 1); }},
  };
  return run_cases(argc, argv, cases);
}
