// A server block: it runs critical sections under locks in its shared memory.
//
// A request takes its locks in one global order, by server and then by lock. So it starts at its
// lowest server, is passed up from one to the next holding what it has, and runs at the last. That
// one signals the others to unlock. A server thus waits only for higher ones, for a lock or for
// room in a ring, and a signal never waits: there can be no deadlock.

#pragma once

#include "../channel/roles.cuh"
#include "section.cuh"

namespace warpwise::messaging {

/// A request's locks, in rising order and each once. Other entries are kNone.
template <uint32_t kKeys>
struct LockSet {
  static constexpr uint32_t kNone = ~0U;

  __device__ LockSet() {
#pragma unroll
    for (uint32_t& lock : locks) lock = kNone;
  }

  __device__ LockSet(const Keys<kKeys>& keys, const Owners& owners) {
#pragma unroll
    for (uint32_t index = 0; index < kKeys; ++index) {
      uint32_t lock = index < keys.count ? owners.lock_of(keys.key[index]) : kNone;
#pragma unroll
      for (uint32_t before = 0; before < index; ++before) {
        const uint32_t other = locks[before];
        locks[before] = min(other, lock);
        lock = other == lock ? kNone : max(other, lock);
      }
      locks[index] = lock;
    }
  }

  __device__ uint32_t first_server() const { return locks[0] >> kLockBits; }

  /// Calls `visit(server, lock)` in order.
  template <class Visit>
  __device__ void for_each(Visit visit) const {
#pragma unroll
    for (uint32_t index = 0; index < kKeys; ++index) {
      if (locks[index] != kNone) visit(locks[index] >> kLockBits, locks[index] % kLocks);
    }
  }

  uint32_t locks[kKeys];
};

/// The lanes that have the same lock as this one.
__device__ inline uint32_t lanes_sharing(uint32_t lock) {
#if __CUDA_ARCH__ >= 800
  return __match_any_sync(kAllLanes, lock);
#else
  uint32_t lanes = kAllLanes;
#pragma unroll
  for (uint32_t bit = 0; bit < kLockBits; ++bit) {
    const bool set = (lock >> bit & 1) != 0;
    const uint32_t with_it = __ballot_sync(kAllLanes, set);
    lanes &= set ? with_it : ~with_it;
  }
  return lanes;
#endif
}

template <class Section, Transport kTransport>
class Server {
  using Plan = Service<Section>;
  using Message = typename Plan::Message;
  using Locks = LockSet<Plan::kKeys>;
  using Order = Across<kTransport>;

 public:
  __device__ explicit Server(const Plan& plan) : plan_(plan), section_(plan.section) {}

  __device__ void run() {
    for (uint32_t word = threadIdx.x; word < kLockWords; word += kChannelThreads)
      *word_of(word) = 0;
    move_values([](auto& kept, const auto& home) { kept = home; });
    Locks locks;
    const auto handle = [&](bool has_message, bool is_new, const Message& message) {
      if (is_new) locks = Locks(section_.keys(message.request), plan_.owners);
      if constexpr (Plan::kKeys == 1) {
        return serve_one_key(has_message, message, locks.locks[0] % kLocks);
      } else {
        return serve_many_keys(has_message, message, locks);
      }
    };
    run_receiver<Message, kTransport>(plan_.layout, plan_.hops(), handle, [&] { obey_signals(); });
    move_values([](const auto& kept, auto& home) { home = kept; });
  }

 private:
  /// Neighbouring locks are in different banks.
  __device__ uint32_t* word_of(uint32_t lock) const {
    return in_shared_memory(plan_.layout.spare_offset) + lock % kLockWords;
  }
  __device__ static uint32_t bit_of(uint32_t lock) { return 1U << lock / kLockWords; }
  __device__ bool is_free(uint32_t lock) const {
    return (InBlock::load_relaxed(word_of(lock)) & bit_of(lock)) == 0;
  }
  // Callers put a fence after try_lock and before unlock, so that several locks can share one.
  __device__ bool try_lock(uint32_t lock) const {
    return (InBlock::fetch_or_relaxed(word_of(lock), bit_of(lock)) & bit_of(lock)) == 0;
  }
  __device__ void unlock(uint32_t lock) const { InBlock::xor_relaxed(word_of(lock), bit_of(lock)); }

  /// Calls `move(kept, home)` for each value of this server's keys.
  template <class Move>
  __device__ void move_values([[maybe_unused]] Move move) {
    if constexpr (kHasGuarded<Section>) {
      if (!plan_.keeps_values) return;
      const auto& home = plan_.section.guarded;
      auto& kept = section_.guarded;
      kept.data = reinterpret_cast<decltype(kept.data)>(word_of(0) + kLockWords);
      kept.shift = plan_.owners.shift;
      for (uint32_t number = threadIdx.x; number << kept.shift < home.count;
           number += kChannelThreads) {
        const uint32_t key = plan_.owners.key_of(blockIdx.x, number);
        if (key < home.count) move(kept.data[number], home.data[key]);
      }
    }
  }

  /// Runs the section, then `release()`, and replies only then since that is slow.
  template <class Release>
  __device__ void execute(const Message& message, Release release) const {
    if constexpr (std::is_void_v<typename Plan::Reply>) {
      section_(message.request);
      release();
    } else {
      const auto reply = section_(message.request);
      release();
      if (message.caller == Message::kNobody) return;
      auto& mailbox = plan_.mailboxes[message.caller];
      mailbox.reply = reply;
      InDevice::store_release(&mailbox.full, 1);
    }
  }

  __device__ bool is_moot([[maybe_unused]] const Message& message) const {
    if constexpr (kCanBeMoot<Section>) {
      static_assert(std::is_void_v<typename Plan::Reply>, "a section that replies is never moot");
      return section_.is_moot(message.request);
    } else {
      return false;
    }
  }

  /// Lanes with the same lock take it once, and hand it from one to the next.
  __device__ Fate serve_one_key(bool has_message, const Message& message, uint32_t lock) const {
    const bool wants = has_message && !is_moot(message);
    const bool may_take = wants && is_free(lock);
    const uint32_t candidates = __ballot_sync(kAllLanes, may_take);
    if (candidates == 0) return wants ? Fate::kKept : Fate::kHandled;
    const uint32_t group = lanes_sharing(lock) & candidates;
    const uint32_t ahead = __popc(group & lanes_below());
    const bool takes = may_take && ahead == 0 && try_lock(lock);
    InBlock::fence();
    const bool holds = (__ballot_sync(kAllLanes, takes) & group) != 0 && may_take;
    const bool is_last = group >> lane_index() == 1;
    __syncwarp();
    for (uint32_t turn = 0; __any_sync(kAllLanes, holds && ahead >= turn); ++turn) {
      if (holds && ahead == turn) {
        execute(message, [&] {
          if (!is_last) return;
          InBlock::fence();
          unlock(lock);
        });
      }
      __syncwarp();
    }
    return wants && !holds ? Fate::kKept : Fate::kHandled;
  }

  /// All of this server's, or none. Whoever holds the highest lock that is in dispute succeeds.
  __device__ bool try_lock_all(const Locks& locks) const {
    bool free = true;
    locks.for_each([&](uint32_t server, uint32_t lock) {
      if (server == blockIdx.x) free &= is_free(lock);
    });
    if (!free) return false;
    uint32_t refused = kLocks;
    locks.for_each([&](uint32_t server, uint32_t lock) {
      if (server == blockIdx.x && refused == kLocks && !try_lock(lock)) refused = lock;
    });
    InBlock::fence();
    if (refused == kLocks) return true;
    locks.for_each([&](uint32_t server, uint32_t lock) {
      if (server == blockIdx.x && lock < refused) unlock(lock);
    });
    return false;
  }

  __device__ void unlock_all(const Locks& locks) const {
    InBlock::fence();
    locks.for_each([&](uint32_t server, uint32_t lock) {
      if (server == blockIdx.x) unlock(lock);
    });
    if (locks.first_server() == blockIdx.x) return;
    Order::fence();  // Releases what the section wrote.
    locks.for_each([&](uint32_t server, uint32_t lock) {
      if (server == blockIdx.x) return;
      uint64_t* signals = Ring<Message, kTransport>(plan_.layout, server).signals();
      Order::xor_relaxed(signals + lock / kSignalBits, uint64_t{1} << lock % kSignalBits);
    });
  }

  __device__ Fate serve_many_keys(bool has_message, const Message& message,
                                  const Locks& locks) const {
    uint32_t next = Locks::kNone;
    locks.for_each([&](uint32_t server, uint32_t /*lock*/) {
      if (server > blockIdx.x) next = min(next, server);
    });
    // One that comes from another server holds locks there.
    const bool wants = has_message && !(locks.first_server() == blockIdx.x && is_moot(message));
    const bool holds = wants && try_lock_all(locks);
    const bool passes_on = holds && next != Locks::kNone;
    __syncwarp();
    if (holds && !passes_on) execute(message, [&] { unlock_all(locks); });
    __syncwarp();
    if (passes_on) Outbox<Message, kTransport>(plan_.layout).send(next, message);
    if (wants && !holds) return Fate::kKept;
    return passes_on ? Fate::kPassedOn : Fate::kHandled;
  }

  /// A lock's bit flips when the request that holds it has run on another server.
  __device__ void obey_signals() const {
    constexpr uint32_t kWords = kSignalledLocks / kSignalBits / kLanes;  // For each lane.
    const uint64_t* signals = Ring<Message, kTransport>(plan_.layout, blockIdx.x).signals();
    uint64_t seen[kWords] = {};
    while (!__any_sync(kAllLanes, has_stopped())) {
      uint64_t flipped[kWords];
      uint64_t any = 0;
#pragma unroll
      for (uint32_t word = 0; word < kWords; ++word) {
        flipped[word] = Order::load_relaxed(signals + word * kLanes + lane_index());
      }
#pragma unroll
      for (uint32_t word = 0; word < kWords; ++word) {
        flipped[word] ^= seen[word];
        seen[word] ^= flipped[word];
        any |= flipped[word];
      }
      if (!__any_sync(kAllLanes, any != 0)) continue;
      Order::fence();  // Acquires what the sections wrote.
#pragma unroll
      for (uint32_t word = 0; word < kWords; ++word) {
        for (uint64_t left = flipped[word]; left != 0; left &= left - 1) {
          const uint32_t bit = __ffsll(static_cast<long long>(left)) - 1;
          unlock((word * kLanes + lane_index()) * kSignalBits + bit);
        }
      }
    }
  }

  static constexpr uint32_t kSignalBits = 64;

  const Plan& plan_;
  Section section_;
};

}  // namespace warpwise::messaging
