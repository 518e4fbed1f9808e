// The baseline: runs the critical sections that <warpwise/delegate.cuh> takes, on the thread that
// asks for them, under locks in global memory.
//
// The lanes that arrive together retry in one loop, so none spins while another waits to run.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <warpwise/delegate.cuh>

#include "../support.cuh"

struct LockTuning {
  uint32_t backoff;  // The longest pause, in cycles.
  uint32_t spacing;  // Words from one lock to the next.
  bool test;         // Read a lock that was busy before trying it again.
  bool combine;      // One key: lanes that share it take its lock once.
  bool hold;         // Several keys: try all at once, and wait holding the lowest.
};

class Lock {
 public:
  __device__ explicit Lock(uint32_t* word) : word_(word) {}

  __device__ bool looks_free() const {
    uint32_t held;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(held) : "l"(word_) : "memory");
    return held == 0;
  }
  __device__ bool try_acquire() const {
    uint32_t held;
    asm volatile("atom.acquire.gpu.global.exch.b32 %0, [%1], 1;"
                 : "=r"(held)
                 : "l"(word_)
                 : "memory");
    return held == 0;
  }
  __device__ void release() const {
    asm volatile("st.release.gpu.global.u32 [%0], 0;" ::"l"(word_) : "memory");
  }

  // These order nothing, so that one fence can serve several locks.
  __device__ bool try_take() const { return atomicExch(word_, 1) == 0; }
  __device__ void drop() const {
    asm volatile("st.relaxed.gpu.global.u32 [%0], 0;" ::"l"(word_) : "memory");
  }
  __device__ static void fence() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

 private:
  uint32_t* word_;
};

struct LockTable {
  uint32_t* words;  // Zeros, before and after a launch.
  uint32_t keys;    // Every key is below it.
  LockTuning tuning;

  __device__ Lock operator[](uint32_t key) const {
    return Lock(words + size_t{key} * tuning.spacing);
  }
};

// Random and exponential. It is a warp's, as a lane that paused would hold up the others.
class BackOff {
 public:
  __device__ explicit BackOff(uint32_t most) : most_(most) {}

  __device__ void after_try(bool progressed) {
    if (progressed || most_ == 0) {
      limit_ = kFirst;
      return;
    }
    const auto start = static_cast<uint32_t>(clock());
    const uint32_t cycles = __umulhi(scramble(start + blockIdx.x), min(limit_, most_));
#if __CUDA_ARCH__ >= 800
    __nanosleep(cycles / 2);
#else
    // With no sleep, a fence is what parks a warp without using issue slots.
    while (static_cast<uint32_t>(clock()) - start < cycles) Lock::fence();
#endif
    limit_ = min(2 * limit_, most_);
  }

 private:
  static constexpr uint32_t kFirst = 256;  // About a trip to L2.
  uint32_t most_, limit_ = kFirst;
};

// The locks of one request. Its loops unroll, so that the keys stay in registers.
template <typename Keys>
class LockSet {
 public:
  __device__ LockSet(const LockTable& table, const Keys& keys) : table_(table), keys_(keys) {
    for_each(~0u, [&](uint32_t bit, uint32_t key) {
      bool is_repeat = false;
      for_each(bit - 1, [&](uint32_t, uint32_t earlier) { is_repeat |= earlier == key; });
      if (!is_repeat) needed_ |= bit;
    });
  }

  __device__ bool try_acquire(bool is_retry) {
    // Tries that take locks out of order must test, or they could keep each other out for ever.
    if (is_retry && (table_.tuning.test || table_.tuning.hold) && !look_free()) return false;
    return table_.tuning.hold ? try_together() : try_in_order();
  }

  __device__ void release() {
    Lock::fence();
    drop(held_);
  }

 private:
  static constexpr uint32_t kMost = std::extent_v<decltype(Keys::key)>;

  template <typename Visit>
  __device__ void for_each(uint32_t bits, Visit visit) const {
#pragma unroll
    for (uint32_t index = 0; index < kMost; ++index) {
      if (index < keys_.count && (bits >> index & 1)) visit(1u << index, keys_.key[index]);
    }
  }

  __device__ bool look_free() const {
    bool are_free = true;
    for_each(needed_ & ~held_,
             [&](uint32_t, uint32_t key) { are_free &= table_[key].looks_free(); });
    return are_free;
  }

  __device__ void drop(uint32_t bits) {
    for_each(bits, [&](uint32_t, uint32_t key) { table_[key].drop(); });
    held_ &= ~bits;
  }

  // All or none. Whoever gets furthest finds the way clear.
  __device__ bool try_in_order() {
    while (held_ != needed_) {
      uint32_t lowest = UINT32_MAX, lowest_bit = 0;
      for_each(needed_ & ~held_, [&](uint32_t bit, uint32_t key) {
        if (key <= lowest) lowest = key, lowest_bit = bit;
      });
      if (!table_[lowest].try_acquire()) {
        drop(held_);
        return false;
      }
      held_ |= lowest_bit;
    }
    return true;
  }

  // One trip to L2 for all. It keeps only those below the lowest that was busy, so no cycle waits.
  __device__ bool try_together() {
    uint32_t lowest_busy = UINT32_MAX, above = 0;
    for_each(needed_ & ~held_, [&](uint32_t bit, uint32_t key) {
      const bool taken = table_[key].try_take();
      held_ |= taken ? bit : 0;
      lowest_busy = min(lowest_busy, taken ? UINT32_MAX : key);
    });
    if (held_ == needed_) {
      Lock::fence();
      return true;
    }
    for_each(held_, [&](uint32_t bit, uint32_t key) { above |= key > lowest_busy ? bit : 0; });
    drop(above);
    return false;
  }

  const LockTable& table_;
  Keys keys_;
  uint32_t needed_ = 0, held_ = 0;  // A bit for each of the keys.
};

// It is both the kernel's argument and its client, with the members that the library's have.
template <typename Section>
struct Locking {
  using Request = typename Section::Request;
  Section section;
  LockTable table;

  template <typename Work>
  __device__ void run(Work work) const {
    work(*this);
  }

  __device__ uint32_t rank() const { return blockIdx.x * blockDim.x + threadIdx.x; }
  __device__ uint32_t count() const { return gridDim.x * blockDim.x; }

  __device__ void post(const Request& request) const {
    holding(request, [&] { section(request); });
  }

  __device__ auto call(const Request& request) const {
    decltype(section(request)) reply{};
    holding(request, [&] { reply = section(request); });
    return reply;
  }

 private:
  template <typename Body>
  __device__ void holding(const Request& request, Body body) const {
    using Keys = decltype(section.keys(request));
    const Keys keys = section.keys(request);
    if constexpr (std::extent_v<decltype(Keys::key)> == 1) {
      holding_one(request, keys.key[0], body);
    } else {
      LockSet<Keys> locks(table, keys);
      until_all_done(__activemask(), [&](bool is_waiting, bool is_retry) {
        if (!is_waiting || !locks.try_acquire(is_retry)) return is_waiting;
        body();
        locks.release();
        return false;
      });
    }
  }

  // The first of the lanes that share a key takes its lock, and they run in turn.
  template <typename Body>
  __device__ void holding_one(const Request& request, uint32_t key, Body body) const {
    const uint32_t lanes = __activemask(), lane = threadIdx.x % 32;
    uint32_t peers = table.tuning.combine ? lanes_with(lanes, key) : 1u << lane;
    const Lock lock = table[key];
    until_all_done(lanes, [&](bool is_waiting, bool is_retry) {
      const bool looks_free = is_waiting && (!is_retry || !table.tuning.test || lock.looks_free());
      if constexpr (warpwise::messaging::kCanBeMoot<Section>) {
        is_waiting = is_waiting && !(is_retry && section.is_moot(request));
        peers &= __ballot_sync(lanes, is_waiting);
      }
      const int turn = __popc(peers & ((1u << lane) - 1));
      const bool takes = is_waiting && turn == 0 && looks_free && lock.try_acquire();
      const bool is_held = (__ballot_sync(lanes, takes) & peers) != 0 && is_waiting;
      for (int now = 0; __any_sync(lanes, is_held && turn >= now); ++now) {
        __syncwarp(lanes);
        if (is_held && turn == now) body();
      }
      __syncwarp(lanes);
      if (takes) lock.release();
      return is_waiting && !is_held;
    });
  }

  // `attempt` returns whether its lane must still wait.
  template <typename Try>
  __device__ void until_all_done(uint32_t lanes, Try attempt) const {
    BackOff back_off(table.tuning.backoff);
    bool is_waiting = true;
    for (bool is_retry = false;; is_retry = true) {
      const bool was_waiting = is_waiting;
      is_waiting = attempt(is_waiting, is_retry);
      if (!__any_sync(lanes, is_waiting)) return;
      back_off.after_try(__any_sync(lanes, was_waiting != is_waiting));
    }
  }

  __device__ uint32_t lanes_with(uint32_t lanes, uint32_t key) const {
#if __CUDA_ARCH__ >= 800
    return __match_any_sync(lanes, key);
#else
    uint32_t peers = lanes;
    for (uint32_t left = table.keys - 1; left != 0; left >>= 1, key >>= 1)
      peers &= __ballot_sync(lanes, key & 1) ^ (key & 1 ? 0 : ~0u);
    return peers;
#endif
  }
};
