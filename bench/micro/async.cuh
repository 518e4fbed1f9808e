// Asynchronous copies and their barriers. Code for an older GPU compiles, but must not run them.
#pragma once

#include <cuda.h>

#include "timer.cuh"

#if __CUDA_ARCH__ >= 800
#define ASM_SINCE_SM_80(...) asm volatile(__VA_ARGS__)
#else
#define ASM_SINCE_SM_80(...) __trap()
#endif

#if __CUDA_ARCH__ >= 900
#define ASM_SINCE_SM_90(...) asm volatile(__VA_ARGS__)
#else
#define ASM_SINCE_SM_90(...) __trap()
#endif

namespace micro {

/// A measurement that is unavailable unless the code was compiled for `kTarget` or a newer one.
template <int kTarget, double (*kMeasure)(long)>
double since_sm(long parameter) {
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, spin));
  return attributes.ptxVersion >= kTarget ? kMeasure(parameter) : kUnavailable;
}

__device__ inline unsigned shared_address(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

/// The 32-bit clock would be read by the uniform datapath, which is slow.
__device__ inline long long now() {
  long long cycles;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles)::"memory");
  return cycles;
}

struct Barrier {
  unsigned address;

  __device__ void init(unsigned arrivals) const {
    ASM_SINCE_SM_90("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }

  /// For one thread's copies.
  __device__ void init_for_copies() const {
    init(1);
    ASM_SINCE_SM_90("fence.proxy.async.shared::cta;" ::: "memory");
  }

  __device__ unsigned long long arrive() const {
    unsigned long long state = 0;
    ASM_SINCE_SM_90("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(address) : "memory");
    return state;
  }

  __device__ unsigned long long arrive_expecting(unsigned bytes) const {
    unsigned long long state = 0;
    ASM_SINCE_SM_90("mbarrier.arrive.expect_tx.shared.b64 %0, [%1], %2;"
                    : "=l"(state)
                    : "r"(address), "r"(bytes)
                    : "memory");
    return state;
  }

  __device__ unsigned try_wait(unsigned parity) const {
    unsigned done = 0;
    ASM_SINCE_SM_90(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(address), "r"(parity)
        : "memory");
    return done;
  }

  __device__ void wait(unsigned parity) const {
    ASM_SINCE_SM_90(
        "{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; "
        "}" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

__device__ inline void copy_bulk(unsigned to, const void* from, unsigned bytes, Barrier barrier) {
  ASM_SINCE_SM_90(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(to),
      "l"(from), "r"(bytes), "r"(barrier.address)
      : "memory");
}

/// Of a dense tensor of 32-bit words. The runtime finds the encoder, so no -lcuda is needed.
inline CUtensorMap tensor_map(void* words, const std::vector<cuuint64_t>& sizes,
                              const std::vector<cuuint32_t>& box) {
  void* encode = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000,
                                         cudaEnableDefault));
  if (encode == nullptr) check(cudaErrorSymbolNotFound);

  std::vector<cuuint64_t> strides;
  for (const cuuint64_t size : sizes)
    strides.push_back(size * (strides.empty() ? 4 : strides.back()));
  const std::vector<cuuint32_t> steps(sizes.size(), 1);
  CUtensorMap map;
  const CUresult status = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, sizes.size(), words, sizes.data(), strides.data(),
      box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
      CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) check(cudaErrorInvalidValue);
  return map;
}

}  // namespace micro
