// What a critical section is made of, and which server owns each key.

#pragma once

#include <utility>

#include "../channel/layout.cuh"

namespace warpwise {

constexpr uint32_t kMaxKeys = 32;

/// The keys that a request needs: the first `count`, of which there is at least one. They may
/// repeat.
template <uint32_t kMost>
struct Keys {
  static_assert(kMost >= 1 && kMost <= kMaxKeys, "a request has from 1 to 32 keys");
  static constexpr uint32_t kCapacity = kMost;

  uint32_t key[kMost];
  uint32_t count = kMost;
};

/// A value for each key. As a section's member `guarded`, it moves to the servers' shared memory
/// where it can. So during a launch only the section may use it, and only for its request's keys.
template <class T>
struct Guarded {
  using Value = T;

  __device__ T& operator[](uint32_t key) const { return data[key >> shift]; }

  T* data = nullptr;
  uint32_t count = 0;
  uint32_t shift = 0;  // The library's.
};

namespace messaging {

/// A lock is a bit. Keys that share one only wait for each other more.
constexpr uint32_t kLockBits = 16;
constexpr uint32_t kLocks = 1 << kLockBits;  // For each server.
constexpr uint32_t kLockWords = kLocks / 32;
constexpr uint32_t kSignalledLocks = (Head::kValid - Head::kSignals) * 32;  // If requests hop.

/// Deals keys to 2^shift servers. Each run of that many keys goes to all of them, in an order that
/// is hashed, so no stride crowds one. A server's own keys are then numbered key >> shift.
struct Owners {
  uint32_t shift = 0;
  uint32_t locks = kLocks;  // That each uses.

  __device__ uint32_t server_of(uint32_t key) const { return (key ^ order(key >> shift)) & mask(); }
  __device__ uint32_t key_of(uint32_t server, uint32_t number) const {
    return number << shift | ((server ^ order(number)) & mask());
  }
  /// The server, and below that its lock. Locks are always taken in the order of these numbers.
  __device__ uint32_t lock_of(uint32_t key) const {
    const uint32_t number = key >> shift;
    return server_of(key) << kLockBits | ((number ^ order(number / kSignalledLocks)) & (locks - 1));
  }

 private:
  __device__ uint32_t mask() const { return (1U << shift) - 1; }
  __device__ static uint32_t order(uint32_t number) { return number * 0x9E3779B1U >> 16; }
};

template <class Section, class = void>
constexpr bool kHasGuarded = false;
template <class Section>
constexpr bool kHasGuarded<Section, std::void_t<typename decltype(Section::guarded)::Value>> = true;

template <class Section, class = void>
constexpr bool kCanBeMoot = false;
template <class Section>
constexpr bool kCanBeMoot<Section, std::void_t<decltype(&Section::is_moot)>> = true;

/// What a client sends. One that waits for the reply gives its rank.
template <class Request, class Reply>
struct Envelope {
  static constexpr uint32_t kNobody = ~0U;

  Request request;
  uint32_t caller;
};
template <class Request>
struct Envelope<Request, void> {
  Request request;
};

template <class Reply>
struct Mailbox {
  Reply reply;
  uint32_t full;
};
template <>
struct Mailbox<void> {};

/// All that a launch's blocks know.
template <class Section>
struct Service {
  static_assert(std::is_trivially_copyable_v<Section>, "a section must be trivially copyable");
  using Request = typename Section::Request;
  using KeySet = decltype(std::declval<const Section&>().keys(std::declval<const Request&>()));
  using Reply = decltype(std::declval<const Section&>()(std::declval<const Request&>()));
  using Message = Envelope<Request, Reply>;
  static constexpr uint32_t kKeys = KeySet::kCapacity;

  /// Whether a request can need locks of several servers.
  __host__ __device__ bool hops() const { return kKeys > 1 && owners.shift > 0; }

  Section section;
  Layout layout;
  Owners owners;
  Mailbox<Reply>* mailboxes = nullptr;  // One for each client thread.
  bool keeps_values = false;            // In shared memory, after the locks.
};

}  // namespace messaging
}  // namespace warpwise
