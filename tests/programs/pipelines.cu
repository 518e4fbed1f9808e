// Asynchronous copies and barriers, through libcu++ and cooperative groups. For sm_80 and later.

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_pipeline.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#include "cases.h"

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

constexpr unsigned kBlocks = 3;
constexpr unsigned kBlockSize = 128;
constexpr unsigned kTiles = 9;
constexpr unsigned kStages = 3;
constexpr unsigned kTileBytes = kBlockSize * sizeof(unsigned);

// Each kernel goes through its block's tiles, and each thread folds in the word that mirrors it.

__device__ const unsigned* tile_of(const unsigned* in, unsigned tile) {
  return in + (blockIdx.x * kTiles + tile) * kBlockSize;
}

__device__ unsigned fold(unsigned sum, const unsigned* tile, unsigned thread = threadIdx.x) {
  return 3 * sum + tile[kBlockSize - 1 - thread];
}

__device__ void set_up(Barrier& barrier, unsigned count) {
  if (threadIdx.x == 0) init(&barrier, count);
  __syncthreads();
}

/// With a size that is known to be aligned, sm_90 uses a bulk copy.
template <typename Size>
__global__ void with_barrier(const unsigned* in, unsigned* out) {
  __shared__ alignas(16) unsigned tile[kBlockSize];
  __shared__ Barrier barrier;
  set_up(barrier, kBlockSize);
  unsigned sum = 0;
  for (unsigned index = 0; index < kTiles; ++index) {
    cuda::memcpy_async(cg::this_thread_block(), tile, tile_of(in, index), Size(kTileBytes),
                       barrier);
    barrier.arrive_and_wait();
    sum = fold(sum, tile);
    barrier.wait(barrier.arrive());
  }
  out[thread_in_grid()] = sum;
}

__global__ void with_block_pipeline(const unsigned* in, unsigned* out) {
  __shared__ alignas(16) unsigned tiles[kStages][kBlockSize];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, kStages> state;
  const cg::thread_block block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  unsigned sum = 0;
  for (unsigned index = 0, fetched = 0; index < kTiles; ++index) {
    for (; fetched < kTiles && fetched < index + kStages; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, tiles[fetched % kStages], tile_of(in, fetched), kTileBytes,
                         pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum = fold(sum, tiles[index % kStages]);
    pipeline.consumer_release();
  }
  out[thread_in_grid()] = sum;
}

/// Odd lanes produce and even ones consume, so each warp waits for itself.
__global__ void with_roles(const unsigned* in, unsigned* out) {
  __shared__ unsigned tiles[kStages][kBlockSize];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, kStages> state;
  const bool produces = threadIdx.x % 2 != 0;
  auto pipeline =
      cuda::make_pipeline(cg::this_thread_block(), &state,
                          produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  const unsigned first = threadIdx.x / 2 * 2;
  unsigned sums[2] = {};
  for (unsigned index = 0; index < kTiles; ++index) {
    unsigned* const tile = tiles[index % kStages];
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(tile + first, tile_of(in, index) + first, 2 * sizeof *in, pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      for (unsigned each = 0; each < 2; ++each) sums[each] = fold(sums[each], tile, first + each);
      pipeline.consumer_release();
    }
  }
  if (produces) return;
  for (unsigned each = 0; each < 2; ++each) out[thread_in_grid() + each] = sums[each];
}

__global__ void with_groups(const unsigned* in, unsigned* out) {
  __shared__ alignas(16) unsigned tiles[2][kBlockSize];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, tiles[0], tile_of(in, 0), sizeof tiles[0]);
  unsigned sum = 0;
  for (unsigned index = 0; index < kTiles; ++index) {
    cg::memcpy_async(block, tiles[(index + 1) % 2], tile_of(in, (index + 1) % kTiles),
                     sizeof tiles[0]);
    cg::wait_prior<1>(block);
    sum = fold(sum, tiles[index % 2]);
    block.sync();
  }
  cg::wait(block);
  out[thread_in_grid()] = sum;
}

__global__ void with_primitives(const unsigned* in, unsigned* out) {
  __shared__ unsigned tiles[kTiles][kBlockSize];
  for (unsigned index = 0; index < kTiles; ++index) {
    __pipeline_memcpy_async(&tiles[index][threadIdx.x], tile_of(in, index) + threadIdx.x, 4);
    __pipeline_commit();
  }
  unsigned sum = 0;
  for (unsigned index = 0; index < kTiles; ++index) {
    __pipeline_wait_prior(kTiles - 1 - index);
    __syncthreads();
    sum = fold(sum, tiles[index]);
  }
  out[thread_in_grid()] = sum;
}

void check_folds(void (*kernel)(const unsigned*, unsigned*)) {
  auto* const in = managed<unsigned>(kBlocks * kTiles * kBlockSize);
  auto* const out = managed<unsigned>(kBlocks * kBlockSize);
  for (unsigned index = 0; index < kBlocks * kTiles * kBlockSize; ++index) {
    in[index] = scramble(index);
  }
  kernel<<<kBlocks, kBlockSize>>>(in, out);
  expect(out, kBlocks * kBlockSize, [&](unsigned thread) {
    unsigned sum = 0;
    for (unsigned tile = 0; tile < kTiles; ++tile) {
      sum = 3 * sum +
            in[(thread / kBlockSize * kTiles + tile + 1) * kBlockSize - 1 - thread % kBlockSize];
    }
    return sum;
  });
}

__global__ void give_up(unsigned* out) {
  __shared__ Barrier barrier;
  set_up(barrier, kBlockSize + 1);
  out[threadIdx.x] = !barrier.try_wait_for(barrier.arrive(), cuda::std::chrono::microseconds(20));
}

__global__ void wait_for_one_more() {
  __shared__ Barrier barrier;
  set_up(barrier, kBlockSize + 1);
  barrier.arrive_and_wait();  // never ends
}

int main(int argc, char** argv) {
  if (argc == 2 && std::strcmp(argv[1], "deadlock") == 0) {
    wait_for_one_more<<<kBlocks, kBlockSize>>>();
    return cudaDeviceSynchronize();
  }
  const Case cases[] = {
      {"barrier", [] { check_folds(with_barrier<size_t>); }},
      {"barrier-aligned", [] { check_folds(with_barrier<cuda::aligned_size_t<16>>); }},
      {"block-pipeline", [] { check_folds(with_block_pipeline); }},
      {"roles", [] { check_folds(with_roles); }},
      {"groups", [] { check_folds(with_groups); }},
      {"primitives", [] { check_folds(with_primitives); }},
      {"time-out",
       [] {
         auto* const out = managed<unsigned>(kBlockSize);
         give_up<<<1, kBlockSize>>>(out);
         expect(out, kBlockSize, [](unsigned) { return 1U; });
       }},
  };
  return run_cases(argc, argv, cases);
}
