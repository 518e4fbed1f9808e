#pragma once

#include <cstdint>

/// Device memory that nothing has written.
template <typename T>
T* fresh(size_t count) {
  T* memory = nullptr;
  cudaMalloc(&memory, count * sizeof(T));
  return memory;
}

inline int* zeroed(size_t count = 256) {
  int* const memory = fresh<int>(count);
  cudaMemset(memory, 0, count * sizeof(int));
  return memory;
}

__device__ inline unsigned shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ inline void init(uint64_t* barrier, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared(barrier)), "r"(count) : "memory");
}

__device__ inline void expect_bytes(uint64_t* barrier, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared(barrier)),
               "r"(bytes)
               : "memory");
}

__device__ inline void load_in_bulk(void* to, const void* from, unsigned bytes, uint64_t* barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared(to)),
      "l"(from), "r"(bytes), "r"(shared(barrier))
      : "memory");
}

__device__ inline void store_in_bulk(void* to, const void* from, unsigned bytes) {
  asm volatile(
      "fence.proxy.async;\n"
      "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;\n"
      "cp.async.bulk.commit_group;" ::"l"(to),
      "r"(shared(from)), "r"(bytes)
      : "memory");
}

/// Starts a wgmma whose A and B both lie in the 2,048 bytes of `tile`.
__device__ inline void multiply(float (&sums)[4], const void* tile) {
  const uint64_t descriptor = shared(tile) >> 4 | uint64_t{8} << 16 | uint64_t{16} << 32;
  asm volatile(
      "wgmma.fence.sync.aligned;\n"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;\n"
      "wgmma.commit_group.sync.aligned;"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "l"(descriptor)
      : "memory");
}

__device__ inline void wait_for_product() {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
}
