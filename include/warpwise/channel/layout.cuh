// What a launch fixes for its channels: their sizes, and where each part lies.

#pragma once

#include <cstring>
#include <type_traits>

#include "ordering.cuh"

namespace warpwise {

/// The threads of every block, sender or receiver.
constexpr uint32_t kChannelThreads = 512;
constexpr uint32_t kMaxMessageBytes = 256;
constexpr uint32_t kMaxReceivers = 128;

namespace messaging {

constexpr uint32_t kBlockWarps = kChannelThreads / kLanes;
constexpr uint32_t kMostCouriers = kMaxReceivers / kLanes;

/// A message as it travels.
template <class T>
struct Packet {
  static_assert(std::is_trivially_copyable_v<T> && std::is_default_constructible_v<T>,
                "a message must be trivially copyable, and have a default constructor");
  static_assert(sizeof(T) <= kMaxMessageBytes, "a message has at most 256 bytes; send an index");
  static constexpr uint32_t kWords = (sizeof(T) + 3) / 4;

  __device__ static Packet of(const T& message) {
    Packet packet = {};
    memcpy(packet.words, &message, sizeof(T));
    return packet;
  }
  __device__ T message() const {
    T result;
    memcpy(&result, words, sizeof(T));
    return result;
  }

  uint32_t words[kWords];
};

/// The start of each block's dynamic shared memory.
struct alignas(16) BlockState {
  uint32_t claimed;  // The ring's position up to which followers have taken messages.
  uint32_t credit;   // How many more are whole. Below 0 while a follower has asked for too many.
  uint32_t handled;  // Messages that went no further.
  uint32_t asleep;   // A bit for each follower's warp.
  uint32_t stopped;  // All messages everywhere have been handled.
  uint32_t finished_warps;        // Of a sender.
  uint32_t reading[kBlockWarps];  // Twice a position at or before those that a follower reads, plus
                                  // 1; or 0.
};

/// The words of a ring's head. Those with different writers have different lines.
struct Head {
  static constexpr uint32_t kReserved = 0;
  static constexpr uint32_t kFreed = 32;
  static constexpr uint32_t kSignals = 64;  // 8,192 bits for a protocol on top.
  static constexpr uint32_t kValid = 320;   // A bit for each entry.
};

struct Layout {
  uint32_t receivers = 0;  // The first blocks.
  uint32_t senders = 0;    // The rest.
  uint32_t capacity = 0;   // Of each ring. A power of two, like the next.
  uint32_t batch = 0;      // What a block can stage for each receiver.
  uint32_t couriers = 0;   // Warps of each block that sends. They share out the receivers.
  uint32_t head_words = 0;
  bool ends_in_order = false;  // Receivers end by acquiring all that senders and handlers wrote.

  // In global memory. The heads and `tally` are zero at the start.
  uint64_t* tally = nullptr;
  uint32_t* heads = nullptr;
  uint32_t* entries = nullptr;

  // Offsets in shared memory. With Transport::kCluster, a ring comes straight after the BlockState.
  uint32_t outbox_offset = 0;
  uint32_t spare_offset = 0;  // Of a receiver, for a protocol on top.

  /// Positions start just short of 2^32, so that their wrapping round is no rare event.
  __device__ uint32_t origin() const { return 0U - 2 * capacity; }
};

template <class T = uint32_t>
__device__ T* in_shared_memory(uint32_t offset) {
  extern __shared__ __align__(16) unsigned char warpwise_channel_memory[];
  return reinterpret_cast<T*>(warpwise_channel_memory + offset);
}

__device__ inline BlockState& block_state() { return *in_shared_memory<BlockState>(0); }

/// Termination. A courier that has sent all it will adds kClosed and its number of messages, and
/// receivers subtract those that they have handled. So one value means that all is done.
struct Tally {
  static constexpr uint64_t kClosed = uint64_t{1} << 48;

  __device__ static void order(const Layout& layout) {
    if (layout.ends_in_order) InDevice::fence();
  }
  __device__ static void close(const Layout& layout, uint64_t sent) {
    order(layout);
    InDevice::add_relaxed(layout.tally, kClosed + sent);
  }
  __device__ static void subtract(const Layout& layout, uint32_t handled) {
    order(layout);
    InDevice::add_relaxed(layout.tally, uint64_t{0} - handled);
  }
  __device__ static bool is_settled(const Layout& layout) {
    return InDevice::load_relaxed(layout.tally) == kClosed * layout.senders * layout.couriers;
  }
};

}  // namespace messaging
}  // namespace warpwise
