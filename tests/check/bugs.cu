// Each case has one bug. A comment `// CASE: KIND` marks the line where `check` must find it, and
// `// CASE: other` the second access of a race.
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include "../programs/cases.h"
#include "support.cuh"

namespace cg = cooperative_groups;

__device__ int table[10];
__constant__ int weights[10];

// Bounds

__global__ void write_past(int* a) { a[threadIdx.x] = 1; }  // write-past: out-of-bounds
__global__ void read_at(const int* a, int* out, int at) {
  // clang-format off
  *out = a[at];  // underrun, neighbour, managed, pinned, pool, large, null: out-of-bounds; freed, freed-async: use-after-free
  // clang-format on
}
__global__ void last_byte(char* a) { a[threadIdx.x] = 1; }  // one-byte: out-of-bounds
__global__ void variable(int at) { table[at] = 1; }         // variable: out-of-bounds
__global__ void constant(int* out, int at) {
  *out = weights[at];  // constant: out-of-bounds
}
__global__ void heap(int at, bool early) {
  volatile int* block = static_cast<int*>(malloc(20));
  free(malloc(20));
  if (early) free(const_cast<int*>(block));
  block[at] = 1;  // heap: out-of-bounds; heap-freed: use-after-free
}
__global__ void static_shared(int* out) {
  __shared__ int first[32], second[32];
  second[threadIdx.x] = out[0];
  first[threadIdx.x] = out[1];
  __syncthreads();
  out[threadIdx.x] = first[threadIdx.x + 1] + second[31 - threadIdx.x];  // static: out-of-bounds
}
__global__ void dynamic_shared() {
  extern __shared__ int dynamic[];
  dynamic[threadIdx.x] = 1;  // dynamic: out-of-bounds
}
__global__ void local_array(int* out, int at) {
  int own[10];
  for (int index = 0; index < 10; ++index) own[index] = out[index];
  out[0] = own[at];  // local: out-of-bounds
}
__global__ void misaligned(int* a, int at) {
  *reinterpret_cast<int4*>(a + at) = {1, 2, 3, 4};  // misaligned: misaligned-address
}

// Undefined values

__global__ void scale(const float* in, float* out) {
  const float value = in[threadIdx.x];  // never-written, half-copied: uninitialized-read
  out[threadIdx.x] = 2 * value;
}
__global__ void copy(const int* in, int* out) {
  out[threadIdx.x] = in[threadIdx.x];  // copied: uninitialized-read
}
__global__ void count(int* counter) { atomicAdd(counter, 1); }  // counter: uninitialized-read
template <typename T>
__global__ void accumulate(T* sums, T step) {
  const T sum = sums[threadIdx.x];  // sum-float, sum-double, sum-half: uninitialized-read
  sums[threadIdx.x] = sum + step;
}
template <typename T>
__global__ void add_atomically(T* sum) {
  atomicAdd(sum, T{1});  // atomic-float, atomic-double: uninitialized-read
}
template <typename T>
__global__ void at_least(T* values, T bound) {
  const T value = values[threadIdx.x];  // max-float, max-double, max-int: uninitialized-read
  values[threadIdx.x] = max(value, bound);
}
__global__ void shared_sum(float* out) {
  __shared__ float sums[32];
  sums[threadIdx.x] += 1;  // sum-shared: uninitialized-read
  __syncthreads();
  out[threadIdx.x] = sums[31 - threadIdx.x];
}
__global__ void half_tile(int* out) {
  __shared__ int tile[64];
  if (threadIdx.x < 32) tile[threadIdx.x] = 1;
  __syncthreads();
  const int value = tile[63 - threadIdx.x];  // half-tile: uninitialized-read
  if (value == 42) out[threadIdx.x] = 1;
}
__global__ void through_tile(const int* in, int* out) {
  __shared__ int tile[32];
  tile[threadIdx.x] = in[threadIdx.x];  // through-tile: uninitialized-read
  __syncthreads();
  out[threadIdx.x] = out[32 + tile[31 - threadIdx.x]];
}

// Races

__global__ void reverse(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = threadIdx.x;            // no-barrier: shared-race
  out[threadIdx.x] = tile[63 - threadIdx.x];  // no-barrier: other
}
__global__ void reuse_tile(int* out, int rounds) {
  __shared__ int tile[64];
  int sum = 0;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    tile[threadIdx.x] = 1;  // reused-tile: shared-race
    __syncthreads();
    sum += tile[63 - threadIdx.x];  // reused-tile: other
  }
  out[threadIdx.x] = sum;
}
__global__ void lanes(int* out) {
  __shared__ int tile[32];
  tile[threadIdx.x] = threadIdx.x;           // lanes: other
  out[threadIdx.x] = tile[threadIdx.x ^ 1];  // lanes: shared-race
}
__global__ void lockstep(int* out) {
  __shared__ volatile int tile[64];
  tile[threadIdx.x] = tile[threadIdx.x + 32] = 1;
  __syncwarp();
  for (int step = 16; step > 0; step /= 2) {
    tile[threadIdx.x] += tile[threadIdx.x + step];  // volatile-sum: shared-race
  }
  __syncwarp();
  out[threadIdx.x] = tile[0];
}
__global__ void half_mask(int* out) {
  __shared__ int tile[32];
  tile[threadIdx.x] = threadIdx.x;  // half-mask: other
  __syncwarp(threadIdx.x < 16 ? 0xFFFF : 0xFFFF0000);
  out[threadIdx.x] = tile[threadIdx.x ^ 16];  // half-mask: shared-race
}
__global__ void bytes(char* out) {
  __shared__ char tile[64];
  tile[threadIdx.x] = threadIdx.x;          // bytes: other
  if (threadIdx.x == 3) *out = tile[*out];  // bytes: shared-race
}
__global__ void unzeroed(int* out) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;  // unzeroed: other
  atomicAdd(&total, threadIdx.x);   // unzeroed: shared-race
  __syncthreads();
  if (threadIdx.x == 0) *out = total;
}
__global__ void __cluster_dims__(2) neighbour(int* out) {
  __shared__ int box;
  const cg::cluster_group cluster = cg::this_cluster();
  box = 0;
  cluster.sync();
  box = 1 + blockIdx.x;                                              // cluster: shared-race
  out[blockIdx.x] = *cluster.map_shared_rank(&box, 1 - blockIdx.x);  // cluster: other
  cluster.sync();
}
__global__ void increment(int* a) { *a += 1; }           // blocks, increment: global-race
__global__ void last_wins(int* a) { *a = threadIdx.x; }  // one-word: global-race
__global__ void increment_in_step(int* a) {
  const int old = *a;
  __syncwarp();
  *a = old + 1;  // in-step: global-race
}
__global__ void late_zero(int* a) {
  if (thread_in_grid() == 0) *a = 0;  // late-zero: other
  atomicAdd(a, 1);                    // late-zero: global-race
}
__global__ void shift(int* a) {
  const int next = a[thread_in_grid() + 32];  // in-place: other
  a[thread_in_grid()] = next + 1;             // in-place: global-race
}
__global__ void message(int* data, int* flag, bool near) {
  if (blockIdx.x == 0) {
    data[0] = 1;  // no-fence, block-fence: other
    if (near) __threadfence_block();
    atomicExch(flag, 1);
  } else {
    while (atomicAdd(flag, 0) == 0) continue;
    data[1] = data[0];  // no-fence, block-fence: global-race
  }
}
__global__ void narrow(int* a) { atomicAdd_block(a, 1); }  // block-scope: global-race

// Barriers

__global__ void divergent(int* out, int some) {
  if (threadIdx.x < some) __syncthreads();  // divergent, divergent-warps: barrier-misuse
  out[threadIdx.x] = 1;
}
__global__ void two_barriers(int* out) {
  if (threadIdx.x % 2 == 0) {
    atomicAdd(out, 1);
    __syncthreads();  // two-barriers: barrier-misuse
    atomicMax(out, 3);
  } else {
    out[threadIdx.x] = 2;
    __syncthreads();  // two-barriers: other
    out[32 + threadIdx.x] = 3;
  }
}
__global__ void uneven_loop(int* out, int length) {
  int sum = 0;
#pragma unroll 1
  for (int index = threadIdx.x; index < length; index += blockDim.x) {
    sum += out[index];
    __syncthreads();  // uneven-loop: barrier-misuse
  }
  out[threadIdx.x] = sum;
}
__global__ void left_out() { __syncwarp(0xFFFF); }  // left-out: barrier-misuse
__global__ void never_come(int* out) {
  int value = threadIdx.x;
  if (threadIdx.x < 16) value = __shfl_xor_sync(~0U, value, 1);  // never-come: barrier-misuse
  out[threadIdx.x] = value;
}
__global__ void absent_lane(int* out) {
  int value = threadIdx.x;
  if (threadIdx.x < 16) value += __shfl_down_sync(0xFFFF, value, 8);  // absent: barrier-misuse
  __syncwarp();
  out[threadIdx.x] = value;
}
__global__ void exited_lane(int* out) {
  if (threadIdx.x >= 20) return;
  out[threadIdx.x] = __shfl_sync(0xFFFFF, threadIdx.x, 25);  // exited: barrier-misuse
}
__global__ void counts(int second) {
  const int threads = threadIdx.x < 32 ? 96 : second;
  asm volatile("bar.sync 1, %0;" ::"r"(threads));  // counts, too-many: barrier-misuse
}

// Asynchronous copies

__global__ void small_copy(const int* in, int* out, int mistake) {
  __shared__ int tile[64];
  const unsigned to = shared(&tile[threadIdx.x]);
  // clang-format off
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + threadIdx.x) : "memory");  // no-wait, late-wait, own-wait: other
  // clang-format on
  asm volatile("cp.async.commit_group;");
  if (mistake == 1) asm volatile("cp.async.wait_group 1;" ::: "memory");
  __syncthreads();
  if (mistake == 2) asm volatile("cp.async.wait_group 0;" ::: "memory");
  out[threadIdx.x] =
      tile[threadIdx.x ^ 1];  // no-wait, late-wait: unwaited-copy; own-wait: shared-race
}
__global__ void bulk_load(const int* in, int* out) {
  __shared__ alignas(128) int tile[64];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) {
    init(&full, 1);
    expect_bytes(&full, sizeof tile);
    load_in_bulk(tile, in, sizeof tile, &full);
  }
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x];  // bulk-load: unwaited-copy
}
__global__ void bulk_store(int* out) {
  __shared__ alignas(128) int tile[64];
  tile[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) store_in_bulk(out, tile, sizeof tile);
  __syncthreads();
  tile[threadIdx.x] = 2;  // bulk-store: unwaited-copy
}
__global__ void product(float* out, bool early) {
  __shared__ alignas(128) int tile[512];
  for (int index = threadIdx.x; index < 512; index += 128) tile[index] = 0;
  __syncthreads();
  float sums[4] = {};
  multiply(sums, tile);
  __syncthreads();
  if (early) tile[threadIdx.x] = 1;  // wgmma: unwaited-copy
  wait_for_product();
  out[threadIdx.x] = sums[0];
}

int* pinned() {
  int* memory = nullptr;
  cudaMallocHost(&memory, 40);
  return memory;
}

int* pooled() {
  int* memory = nullptr;
  cudaMallocAsync(&memory, 512, nullptr);
  return memory;
}

void read(const int* from, int at) { read_at<<<1, 1>>>(from, zeroed(), at); }

int main(int argc, char** argv) {
  const Case cases[] = {
      {"write-past", [] { write_past<<<1, 128>>>(zeroed(100)); }},
      {"underrun", [] { read(zeroed(), -1); }},
      {"neighbour",
       [] {
         int* const first = zeroed(128);
         zeroed(128);
         read(first, 130);
       }},
      {"managed", [] { read(managed<int>(10), 10); }},
      {"pinned", [] { read(pinned(), 10); }},
      {"pool",
       [] {
         int* const first = pooled();
         pooled();
         read(first, 128);
       }},
      {"large",
       [] {
         int* const first = zeroed(1 << 19);
         zeroed(1 << 19);
         read(first, 1 << 19);
       }},
      {"null", [] { read(nullptr, 0); }},
      {"freed",
       [] {
         int* const old = zeroed();
         cudaFree(old);
         zeroed();
         read(old, 0);
       }},
      {"freed-async",
       [] {
         int* const old = pooled();
         cudaFreeAsync(old, nullptr);
         read(old, 0);
       }},
      {"one-byte", [] { last_byte<<<1, 14>>>(fresh<char>(13)); }},
      {"variable", [] { variable<<<1, 1>>>(10); }},
      {"constant", [] { constant<<<1, 1>>>(zeroed(), 10); }},
      {"heap", [] { heap<<<1, 1>>>(5, false); }},
      {"heap-freed", [] { heap<<<1, 1>>>(0, true); }},
      {"static", [] { static_shared<<<1, 32>>>(zeroed()); }},
      {"dynamic", [] { dynamic_shared<<<1, 32, 124>>>(); }},
      {"local", [] { local_array<<<1, 1>>>(zeroed(), 10); }},
      {"misaligned", [] { misaligned<<<1, 1>>>(zeroed(), 1); }},

      {"never-written", [] { scale<<<1, 32>>>(fresh<float>(32), fresh<float>(32)); }},
      {"half-copied",
       [] {
         const float values[32] = {};
         float* const in = fresh<float>(32);
         cudaMemcpy(in, values, 31 * sizeof(float), cudaMemcpyHostToDevice);
         scale<<<1, 32>>>(in, in);
       }},
      {"copied", [] { copy<<<1, 32>>>(fresh<int>(32), zeroed()); }},
      {"counter", [] { count<<<1, 32>>>(fresh<int>(1)); }},
      {"sum-float", [] { accumulate<<<1, 32>>>(fresh<float>(32), 1.5F); }},
      {"sum-double", [] { accumulate<<<1, 32>>>(fresh<double>(32), 1.0); }},
      {"sum-half", [] { accumulate<<<1, 32>>>(fresh<half>(32), half(1.0F)); }},
      {"sum-shared", [] { shared_sum<<<1, 32>>>(fresh<float>(32)); }},
      {"atomic-float", [] { add_atomically<<<1, 32>>>(fresh<float>(1)); }},
      {"atomic-double", [] { add_atomically<<<1, 32>>>(fresh<double>(1)); }},
      {"max-float", [] { at_least<<<1, 32>>>(fresh<float>(32), 3.4e38F); }},
      {"max-double", [] { at_least<<<1, 32>>>(fresh<double>(32), 1.7e308); }},
      {"max-int", [] { at_least<<<1, 32>>>(fresh<int>(32), INT32_MAX - 1); }},
      {"half-tile", [] { half_tile<<<1, 64>>>(zeroed()); }},
      {"through-tile", [] { through_tile<<<1, 32>>>(fresh<int>(32), zeroed()); }},

      {"no-barrier", [] { reverse<<<1, 64>>>(zeroed()); }},
      {"reused-tile", [] { reuse_tile<<<1, 64>>>(zeroed(), 2); }},
      {"lanes", [] { lanes<<<1, 32>>>(zeroed()); }},
      {"volatile-sum", [] { lockstep<<<1, 32>>>(zeroed()); }},
      {"half-mask", [] { half_mask<<<1, 32>>>(zeroed()); }},
      {"bytes", [] { bytes<<<1, 32>>>(reinterpret_cast<char*>(zeroed())); }},
      {"unzeroed", [] { unzeroed<<<1, 64>>>(zeroed()); }},
      {"cluster", [] { neighbour<<<2, 1>>>(zeroed()); }},
      {"blocks", [] { increment<<<2, 1>>>(zeroed()); }},
      {"increment", [] { increment<<<1, 32>>>(zeroed()); }},
      {"in-step", [] { increment_in_step<<<1, 32>>>(zeroed()); }},
      {"late-zero", [] { late_zero<<<4, 64>>>(zeroed()); }},
      {"one-word", [] { last_wins<<<1, 32>>>(zeroed()); }},
      {"in-place", [] { shift<<<2, 64>>>(zeroed()); }},
      {"no-fence", [] { message<<<2, 1>>>(zeroed(), zeroed(), false); }},
      {"block-fence", [] { message<<<2, 1>>>(zeroed(), zeroed(), true); }},
      {"block-scope", [] { narrow<<<2, 1>>>(zeroed()); }},

      {"divergent", [] { divergent<<<1, 32>>>(zeroed(), 16); }},
      {"divergent-warps", [] { divergent<<<1, 64>>>(zeroed(), 32); }},
      {"two-barriers", [] { two_barriers<<<1, 32>>>(zeroed()); }},
      {"uneven-loop", [] { uneven_loop<<<1, 64>>>(zeroed(), 100); }},
      {"left-out", [] { left_out<<<1, 32>>>(); }},
      {"never-come", [] { never_come<<<1, 32>>>(zeroed()); }},
      {"absent", [] { absent_lane<<<1, 32>>>(zeroed()); }},
      {"exited", [] { exited_lane<<<1, 32>>>(zeroed()); }},
      {"counts", [] { counts<<<1, 64>>>(64); }},
      {"too-many", [] { counts<<<1, 64>>>(96); }},

      {"no-wait", [] { small_copy<<<1, 64>>>(zeroed(), zeroed(), 0); }},
      {"late-wait", [] { small_copy<<<1, 64>>>(zeroed(), zeroed(), 1); }},
      {"own-wait", [] { small_copy<<<1, 64>>>(zeroed(), zeroed(), 2); }},
      {"bulk-load", [] { bulk_load<<<1, 64>>>(zeroed(), zeroed()); }},
      {"bulk-store", [] { bulk_store<<<1, 64>>>(zeroed()); }},
      {"wgmma", [] { product<<<1, 128>>>(fresh<float>(128), true); }},
  };
  return run_cases(argc, argv, cases);
}
