// The barriers by which producers and consumers hand slots to each other. Each slot has one that
// completes when it is full, and one that completes when every consumer warp has released it.

#pragma once

#include "plan.cuh"

/// Guards an instruction by an operand, where an `if` around the asm would be a divergent branch.
#define WARPWISE_IF_(operand, instruction) \
  "{ .reg .pred p; setp.ne.u32 p, " operand ", 0; @p " instruction "; }"

namespace warpwise::detail {

constexpr uint32_t kConsumerBarrier = 1;
constexpr uint32_t kFirstSlotBarrier = 2;
/// Before sm_80, slots use the block's 16 named barriers.
constexpr uint32_t kMaxNamedSlots = (16 - kFirstSlotBarrier) / 2;

/// Orders ordinary accesses to shared memory before later ones of TMA.
WARPWISE_DEVICE_ void fence_before_tma() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/// A thread's position in the ring. Whole warps call every function.
template <int kConsumerWarps>
class Ring {
 public:
  WARPWISE_DEVICE_ explicit Ring(const Schedule& schedule)
      : slots_(schedule.slots),
        first_(kNamed ? kFirstSlotBarrier : shared_address(schedule.barrier_offset)) {}

  /// By the whole block, before anything else.
  WARPWISE_DEVICE_ void initialise() const {
    if constexpr (!kNamed) {
      if (threadIdx.x < slots_) {
        const uint32_t barrier = first_ + threadIdx.x * 2 * kSpacing;
        set_count(barrier, kTransport == quco::Transport::kTma ? 1 : kProducerThreads);
        set_count(barrier + kSpacing, kConsumerWarps);
        if constexpr (kTransport == quco::Transport::kTma) fence_before_tma();
      }
      __syncthreads();
    }
  }

  WARPWISE_DEVICE_ uint32_t slot() const { return slot_; }
  WARPWISE_DEVICE_ uint32_t full_barrier() const { return first_ + slot_ * 2 * kSpacing; }

  WARPWISE_DEVICE_ void advance() {
    if (++slot_ == slots_) {
      slot_ = 0;
      parity_ ^= 1;
      lapped_ = true;
    }
  }

  WARPWISE_DEVICE_ void wait_until_full() const { wait(full_barrier(), parity_); }

  WARPWISE_DEVICE_ void wait_until_empty() const {
    if (lapped_) wait(full_barrier() + kSpacing, parity_ ^ 1);
  }

  WARPWISE_DEVICE_ void release() const {
    __syncwarp();  // One lane arrives for the reads of all.
    arrive(full_barrier() + kSpacing, threadIdx.x % kWarpSize == 0);
  }

  /// By every producer, whose stores have filled the slot. Not for TMA.
  WARPWISE_DEVICE_ void publish() const {
    __syncwarp();
    arrive(full_barrier(), true);
  }

  /// By TMA's producer, which has started copies of so many bytes. They may already have landed,
  /// but the phase cannot end before this arrival.
  WARPWISE_DEVICE_ void publish_when_landed(uint32_t bytes, bool leads) const {
    __syncwarp();  // Every lane has seen the slot empty, so none can miss that barrier's phase.
    asm volatile(
        WARPWISE_IF_("%2", "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1")::"r"(full_barrier()),
        "r"(bytes), "r"(int{leads})
        : "memory");
  }

  /// Producers must outlive their cp.async copies, and leave no named barrier half complete.
  WARPWISE_DEVICE_ void retire_producer() {
    if constexpr (kNamed) {
#pragma unroll 1
      for (uint32_t left = slots_; left > 0; --left) {
        wait_until_empty();
        advance();
      }
    } else {
      asm volatile("cp.async.wait_all;" ::: "memory");
    }
  }

 private:
  static constexpr bool kNamed = kTransport == quco::Transport::kLoads;
  static constexpr uint32_t kPollNanoseconds = 64;
  static constexpr uint32_t kSpacing = kNamed ? 1 : sizeof(uint64_t);
  static constexpr int kThreads = kConsumerWarps * kWarpSize + kProducerThreads;

  WARPWISE_DEVICE_ static void set_count(uint32_t barrier, uint32_t count) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barrier), "r"(count) : "memory");
  }

  /// A named barrier counts whole warps, and an mbarrier the lanes that `count`.
  WARPWISE_DEVICE_ static void arrive(uint32_t barrier, [[maybe_unused]] bool count) {
    if constexpr (kNamed) {
      asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "n"(kThreads) : "memory");
    } else {
      asm volatile(WARPWISE_IF_("%1", "mbarrier.arrive.shared.b64 _, [%0]")::"r"(barrier),
                   "r"(int{count})
                   : "memory");
    }
  }

  WARPWISE_DEVICE_ static bool has_completed(uint32_t barrier, uint32_t parity) {
    uint32_t completed;
    if constexpr (kTransport == quco::Transport::kTma) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
          : "=r"(completed)
          : "r"(barrier), "r"(parity)
          : "memory");
    } else {
      asm volatile(
          "{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; "
          "}"
          : "=r"(completed)
          : "r"(barrier), "r"(parity)
          : "memory");
    }
    return completed != 0;
  }

  WARPWISE_DEVICE_ static void wait(uint32_t barrier, [[maybe_unused]] uint32_t parity) {
    if constexpr (kNamed) {
      __syncwarp();
      asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(kThreads) : "memory");
    } else {
      while (!has_completed(barrier, parity)) {
        // Unlike try_wait, test_wait does not suspend, and would take the busy warps' issue slots.
        if constexpr (kTransport != quco::Transport::kTma) __nanosleep(kPollNanoseconds);
      }
    }
  }

  uint32_t slots_;
  uint32_t first_;
  uint32_t slot_ = 0;
  uint32_t parity_ = 0;
  bool lapped_ = false;
};

}  // namespace warpwise::detail
