// Correct code that looks like a bug to a simpler checker.
#include <cooperative_groups.h>

#include "../programs/cases.h"
#include "support.cuh"

namespace cg = cooperative_groups;

struct alignas(16) Padded {
  double value;
  char tag;
};

__global__ void fill(Padded* items) {
  items[threadIdx.x].value = 1;
  items[threadIdx.x].tag = 2;
}
__global__ void move_padding(const uint4* in, uint4* out) { out[threadIdx.x] = in[threadIdx.x]; }
__global__ void use_members(const uint4* in, int* out) {
  out[threadIdx.x] = (in[threadIdx.x].z & 0xFF) + 1;
}

__global__ void partial_tile(const int* in, int* out, int valid) {
  __shared__ int tile[32];
  if (threadIdx.x < valid) tile[threadIdx.x] = in[threadIdx.x];
  __syncwarp();
  int sum = static_cast<volatile int*>(tile)[threadIdx.x];
  for (int step = 1; step < 32; step *= 2) {
    const int lower = __shfl_up_sync(~0U, sum, step);
    if (threadIdx.x >= step) sum += lower;
  }
  if (threadIdx.x < valid) out[threadIdx.x] = sum;
}

__global__ void early_return(int* out, int valid) {
  __shared__ int tile[64];
  if (threadIdx.x >= valid) return;
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[valid - 1 - threadIdx.x];
}

__global__ void same_value(int* changed) { *changed = 1; }

__global__ void same_update(int* bits, int bit) {
  const int old = *bits;
  __syncthreads();
  *bits = old | bit;
}

__global__ void common_cursor(int* cursor, int* out) {
  const int start = *cursor;
  __syncthreads();
  *cursor = start + blockDim.x;
  out[start + threadIdx.x] = 1;
}

__global__ void partial_sum(int* out, int valid) {
  const unsigned mask = __ballot_sync(~0U, threadIdx.x < valid);
  if (threadIdx.x >= valid) return;
  int guarded = threadIdx.x;
  int of_sixteen = threadIdx.x;
  for (int step = 16; step > 0; step /= 2) {
    const int upper = __shfl_down_sync(mask, guarded, step);
    if (threadIdx.x + step < valid) guarded += upper;
    if (step < 16) of_sixteen += __shfl_down_sync(mask, of_sixteen, step);
  }
  if (threadIdx.x == 0) *out = guarded + of_sixteen;
}

// The second block takes the lock and drops it unused, with no fence.
__global__ void dropped_lock(int* lock, int* data) {
  const int turn = blockIdx.x;
  while (atomicCAS(lock, turn, -1) != turn) continue;
  if (turn != 1) {
    __threadfence();
    *data += 1;
    __threadfence();
  }
  *static_cast<volatile int*>(lock) = turn + 1;
}

__global__ void swap_loop(int* largest) {
  int seen = *largest;
  for (int guess = -1; guess != seen;) {
    guess = seen;
    seen = atomicCAS(largest, guess, max(guess, static_cast<int>(thread_in_grid())));
  }
}

__global__ void locked(int* lock, int* total) {
  while (atomicCAS(lock, 0, 1) != 0) continue;
  __threadfence();
  *total += 1;
  __threadfence();
  atomicExch(lock, 0);
}

__global__ void last_block_sums(int* parts, unsigned* done, int* total) {
  __shared__ bool is_last;
  parts[thread_in_grid()] = threadIdx.x;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(done, 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  for (int index = threadIdx.x; index < gridDim.x * blockDim.x; index += blockDim.x) {
    atomicAdd(total, parts[index]);
  }
  if (threadIdx.x == 0) *done = 0;
}

__global__ void across_the_grid(int* data) {
  for (int round = 0; round < 3; ++round) {
    const int next = data[(thread_in_grid() + 70) % 256];
    cg::this_grid().sync();
    data[thread_in_grid()] = next + 1;
    cg::this_grid().sync();
  }
}

__global__ void hand_over(int* out) {
  __shared__ int tile[32];
  if (threadIdx.x < 32) {
    tile[threadIdx.x] = 1;
    asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else if (threadIdx.x < 64) {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    out[threadIdx.x] = tile[63 - threadIdx.x];
  }
}

__global__ void tiles_of_eight(int* out) {
  __shared__ int tile[32];
  tile[threadIdx.x] = threadIdx.x;
  cg::tiled_partition<8>(cg::this_thread_block()).sync();
  out[threadIdx.x] = tile[threadIdx.x ^ 7];
}

int main(int argc, char** argv) {
  const Case cases[] = {
      {"padding",
       [] {
         uint4* const first = fresh<uint4>(32);
         uint4* const second = fresh<uint4>(32);
         fill<<<1, 32>>>(reinterpret_cast<Padded*>(first));
         move_padding<<<1, 32>>>(first, second);
         use_members<<<1, 32>>>(second, zeroed());
       }},
      {"partial-tile", [] { partial_tile<<<1, 32>>>(zeroed(20), zeroed(20), 20); }},
      {"early-return", [] { early_return<<<1, 64>>>(zeroed(), 20); }},
      {"same-value", [] { same_value<<<3, 64>>>(zeroed()); }},
      {"same-update", [] { same_update<<<1, 64>>>(zeroed(), 4); }},
      {"common-cursor", [] { common_cursor<<<1, 64>>>(zeroed(), zeroed()); }},
      {"partial-sum", [] { partial_sum<<<1, 32>>>(zeroed(), 20); }},
      {"dropped-lock", [] { dropped_lock<<<3, 1>>>(zeroed(), zeroed()); }},
      {"swap-loop", [] { swap_loop<<<3, 64>>>(zeroed()); }},
      {"lock", [] { locked<<<3, 64>>>(zeroed(), zeroed()); }},
      {"last-block",
       [] {
         last_block_sums<<<4, 64>>>(fresh<int>(256), reinterpret_cast<unsigned*>(zeroed()),
                                    zeroed());
       }},
      {"grid",
       [] {
         int* data = zeroed();
         void* arguments[] = {&data};
         cudaLaunchCooperativeKernel(across_the_grid, 4, 64, arguments);
       }},
      {"named-barrier", [] { hand_over<<<1, 96>>>(zeroed()); }},
      {"tiles", [] { tiles_of_eight<<<1, 32>>>(zeroed()); }},
  };
  return run_cases(argc, argv, cases);
}
