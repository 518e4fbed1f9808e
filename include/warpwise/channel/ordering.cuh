// Every access through which threads synchronise, named by its ordering in the PTX memory model.

#pragma once

#include <cuda_runtime.h>

#include <cassert>
#include <cstdint>

/// Stops the kernel, with the reason unless NDEBUG is defined.
#define WARPWISE_REQUIRE(holds, reason) \
  do {                                  \
    if (!(holds)) {                     \
      assert(!reason);                  \
      __trap();                         \
    }                                   \
  } while (false)

namespace warpwise {

/// Where messages wait for their receiver.
enum class Transport {
  kGlobal,   // In global memory.
  kCluster,  // In the receiver's shared memory. The grid is one cluster, so it needs sm_90.
};

// Not for users. It is apart from `detail`, where the tile queues have their own Ring and Layout.
namespace messaging {

constexpr uint32_t kLanes = 32;
constexpr uint32_t kAllLanes = ~0U;

__device__ inline uint32_t lane_index() { return threadIdx.x % kLanes; }
__device__ inline uint32_t lanes_below() { return (1U << lane_index()) - 1; }
__device__ inline uint32_t warp_index() { return threadIdx.x / kLanes; }
__device__ inline uint32_t from_first_lane(uint32_t value) {
  return __shfl_sync(kAllLanes, value, 0);
}

/// Leaves the issue slots to warps that have work. Code for sm_75 also stands for older GPUs,
/// which cannot sleep.
__device__ inline void pause([[maybe_unused]] uint32_t nanoseconds) {
#if __CUDA_ARCH__ >= 800
  __nanosleep(nanoseconds);
#endif
}

// libcu++'s atomics would reach shared memory by generic addresses, and never use `red`.
#define WARPWISE_LOAD(name, Word, instruction, type, address)                      \
  __device__ static Word name(const Word* at) {                                    \
    Word value;                                                                    \
    asm volatile(instruction " %0, [%1];" : "=" type(value) : address : "memory"); \
    return value;                                                                  \
  }
#define WARPWISE_WRITE(name, Word, instruction, type, address)                \
  __device__ static void name(Word* at, Word value) {                         \
    asm volatile(instruction " [%0], %1;" ::address, type(value) : "memory"); \
  }
#define WARPWISE_FETCH(name, instruction, address)                                 \
  __device__ static uint32_t name(uint32_t* at, uint32_t value) {                  \
    asm volatile(instruction " %0, [%1], %0;" : "+r"(value) : address : "memory"); \
    return value;                                                                  \
  }
#define WARPWISE_SHARED "r"(static_cast<uint32_t>(__cvta_generic_to_shared(at)))

/// Words of the block's own shared memory.
struct InBlock {
  WARPWISE_LOAD(load_relaxed, uint32_t, "ld.relaxed.cta.shared.u32", "r", WARPWISE_SHARED)
  WARPWISE_LOAD(load_acquire, uint32_t, "ld.acquire.cta.shared.u32", "r", WARPWISE_SHARED)
  WARPWISE_WRITE(store_relaxed, uint32_t, "st.relaxed.cta.shared.u32", "r", WARPWISE_SHARED)
  WARPWISE_WRITE(store_release, uint32_t, "st.release.cta.shared.u32", "r", WARPWISE_SHARED)
  WARPWISE_WRITE(add_relaxed, uint32_t, "red.relaxed.cta.shared.add.u32", "r", WARPWISE_SHARED)
  WARPWISE_WRITE(add_release, uint32_t, "red.release.cta.shared.add.u32", "r", WARPWISE_SHARED)
  WARPWISE_WRITE(xor_relaxed, uint32_t, "red.relaxed.cta.shared.xor.b32", "r", WARPWISE_SHARED)
  WARPWISE_WRITE(xor_release, uint32_t, "red.release.cta.shared.xor.b32", "r", WARPWISE_SHARED)
  WARPWISE_FETCH(fetch_add_relaxed, "atom.relaxed.cta.shared.add.u32", WARPWISE_SHARED)
  WARPWISE_FETCH(fetch_add_acquire, "atom.acquire.cta.shared.add.u32", WARPWISE_SHARED)
  WARPWISE_FETCH(fetch_add_acq_rel, "atom.acq_rel.cta.shared.add.u32", WARPWISE_SHARED)
  WARPWISE_FETCH(fetch_or_relaxed, "atom.relaxed.cta.shared.or.b32", WARPWISE_SHARED)
  /// Makes acquires of the relaxed reads before it, and releases of the relaxed writes after it.
  __device__ static void fence() { asm volatile("fence.acq_rel.cta;" ::: "memory"); }
};

/// Words that other blocks use too.
template <Transport kTransport>
struct Across;

#define WARPWISE_ACROSS(transport, scope, space)                                              \
  template <>                                                                                 \
  struct Across<transport> {                                                                  \
    WARPWISE_LOAD(load_relaxed, uint32_t, "ld.relaxed" scope space ".u32", "r", "l"(at))      \
    WARPWISE_LOAD(load_acquire, uint32_t, "ld.acquire" scope space ".u32", "r", "l"(at))      \
    WARPWISE_LOAD(load_relaxed, uint64_t, "ld.relaxed" scope space ".u64", "l", "l"(at))      \
    WARPWISE_WRITE(store_relaxed, uint32_t, "st.relaxed" scope space ".u32", "r", "l"(at))    \
    WARPWISE_WRITE(store_release, uint32_t, "st.release" scope space ".u32", "r", "l"(at))    \
    WARPWISE_WRITE(xor_relaxed, uint32_t, "red.relaxed" scope space ".xor.b32", "r", "l"(at)) \
    WARPWISE_WRITE(xor_relaxed, uint64_t, "red.relaxed" scope space ".xor.b64", "l", "l"(at)) \
    WARPWISE_WRITE(add_relaxed, uint64_t, "red.relaxed" scope space ".add.u64", "l", "l"(at)) \
    WARPWISE_FETCH(fetch_add_relaxed, "atom.relaxed" scope space ".add.u32", "l"(at))         \
    __device__ static void fence() { asm volatile("fence.acq_rel" scope ";" ::: "memory"); }  \
  };

WARPWISE_ACROSS(Transport::kGlobal, ".gpu", ".global")
#if __CUDA_ARCH__ >= 900
WARPWISE_ACROSS(Transport::kCluster, ".cluster", "")
#else
// Never runs, since the launch is refused. It lets one source be built for several GPUs.
WARPWISE_ACROSS(Transport::kCluster, ".gpu", "")
#endif

using InDevice = Across<Transport::kGlobal>;

#undef WARPWISE_ACROSS
#undef WARPWISE_SHARED
#undef WARPWISE_FETCH
#undef WARPWISE_WRITE
#undef WARPWISE_LOAD

/// The same place in the shared memory of another block of the cluster.
__device__ inline uint32_t* in_block(uint32_t* own, [[maybe_unused]] uint32_t rank) {
#if __CUDA_ARCH__ >= 900
  return static_cast<uint32_t*>(__cluster_map_shared_rank(own, rank));
#else
  return own;
#endif
}

__device__ inline void sync_cluster() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#endif
}

}  // namespace messaging
}  // namespace warpwise
