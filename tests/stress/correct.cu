// Correct kernels that reach global memory in other ways than by loads and stores, and CUB's scan.
#include <cub/device/device_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/ptx>

#include "../programs/cases.h"

namespace {

// More tiles than a small GPU holds: look-back needs the blocks to become resident in order.
void scan() {
  constexpr unsigned kCount = 120'000;
  auto* const values = managed<unsigned>(kCount);
  auto* const sums = managed<unsigned>(kCount);
  for (unsigned index = 0; index < kCount; ++index) values[index] = scramble(index);
  size_t bytes = 0;
  cub::DeviceScan::InclusiveSum(nullptr, bytes, values, sums, kCount);
  cub::DeviceScan::InclusiveSum(managed<char>(bytes), bytes, values, sums, kCount);
  unsigned sum = 0;
  expect(sums, kCount, [&](unsigned index) { return sum += values[index]; });
}

// Each value goes from a store to a small copy, out by a bulk copy over an earlier store, and back.
__global__ void copy_round(unsigned* first, unsigned* second, unsigned* results) {
  __shared__ alignas(16) unsigned tile[64];
  const unsigned index = thread_in_grid();
  first[index] = scramble(index);
  second[index] = 1;
  __syncthreads();
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all; fence.proxy.async;"
               :
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(&tile[threadIdx.x ^ 32]))),
                 "l"(&first[index ^ 32])
               : "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    cuda::ptx::cp_async_bulk(cuda::ptx::space_global, cuda::ptx::space_shared, &second[index], tile,
                             sizeof tile);
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
  }
  __syncthreads();
  results[index] = second[index];
}

void copies() {
  auto* const results = managed<unsigned>(512);
  copy_round<<<8, 64>>>(managed<unsigned>(512), managed<unsigned>(512), results);
  expect(results, 512, scramble);
}

// A late store to freed memory must not land in its next owner's.
__global__ void reuse_heap(unsigned* wrong) {
  for (unsigned step = 0; step < 8; ++step) {
    auto* const memory = static_cast<unsigned*>(malloc(16));
    const unsigned value = scramble(8 * blockIdx.x + step);
    *memory = value;
    __threadfence();
    for (int look = 0; look < 8; ++look) {
      if (*static_cast<volatile unsigned*>(memory) != value) atomicAdd(wrong, 1);
    }
    *static_cast<volatile unsigned*>(memory) = 0;
    free(memory);
  }
}

void heap() {
  auto* const wrong = managed<unsigned>();
  reuse_heap<<<16, 1>>>(wrong);
  expect_value(*wrong, 0U);
}

__global__ void print_own_text(char* text) {
  text[threadIdx.x] = threadIdx.x % 32 == 0 ? "ok"[threadIdx.x / 32] : '-';
  __syncthreads();
  if (threadIdx.x == 0) printf("%.1s%.1s\n", text, text + 32);
}

void print() { print_own_text<<<1, 64>>>(managed<char>(65)); }

using SystemRef = cuda::atomic_ref<unsigned, cuda::thread_scope_system>;

__global__ void write_then_wait(unsigned* words) {
  if (blockIdx.x == 0) {
    words[1] = 7;
    SystemRef(words[0]).store(1, cuda::memory_order_release);
    return;
  }
  while (SystemRef(words[0]).load(cuda::memory_order_acquire) == 0) {
  }
  words[1 + blockIdx.x] = words[1];
}

void mapped() {
  unsigned* words = nullptr;
  cudaHostAlloc(&words, 8 * sizeof *words, cudaHostAllocMapped);
  std::memset(words, 0, 8 * sizeof *words);
  write_then_wait<<<7, 1>>>(words);
  expect(words + 1, 7, [](unsigned) { return 7U; });
}

}  // namespace

int main(int argc, char** argv) {
  const Case cases[] = {
      {"scan", scan}, {"copies", copies}, {"heap", heap}, {"print", print}, {"mapped", mapped},
  };
  return run_cases(argc, argv, cases);
}
