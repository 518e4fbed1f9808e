// The sending side. Threads stage messages in shared memory, and a few warps, the couriers, move
// them to the rings in batches. The busier those are, the larger their batches grow.

#pragma once

#include "ring.cuh"

namespace warpwise::messaging {

/// What a block knows of the messages that it has for one receiver.
struct Route {
  uint32_t tickets;  // Given to threads that send.
  uint32_t staged;   // A bit for each place, which flips as it is filled.
  uint32_t drained;  // Tickets whose places are free again.
  // The courier's own. It keeps a reservation until the ring has room for it.
  uint32_t position;
  uint32_t count;
  uint32_t freed;
  uint32_t unused;  // An odd size spreads routes over the banks.
};

__host__ __device__ constexpr uint32_t outbox_bytes(uint32_t receivers, uint32_t batch,
                                                    uint32_t words) {
  return receivers * (sizeof(Route) + (batch * words + 1) * sizeof(uint32_t));
}

template <class T, Transport kTransport>
class Outbox {
 public:
  __device__ explicit Outbox(const Layout& layout) : layout_(layout) {}

  /// By the whole block, which must then synchronise.
  __device__ void reset() const {
    if (threadIdx.x < layout_.receivers) route(threadIdx.x) = {0, 0, 0, 0, 0, layout_.origin(), 0};
  }

  /// Waits while the receiver's places are full.
  __device__ void send(uint32_t receiver, const T& message) const {
    constexpr uint32_t kLongestPause = 2048;
    Route& own = route(receiver);
    const Packet<T> packet = Packet<T>::of(message);
    const uint32_t ticket = InBlock::fetch_add_relaxed(&own.tickets, 1);
    // Lanes that came together leave together. None waits for the others before it writes.
    const uint32_t together = __activemask();
    bool waiting = true;
    for (uint32_t nanoseconds = 64;; nanoseconds = min(2 * nanoseconds, kLongestPause)) {
      if (waiting && ticket - InBlock::load_acquire(&own.drained) < layout_.batch) {
#pragma unroll
        for (uint32_t index = 0; index < kWords; ++index) {
          staged_word(receiver, ticket, index) = packet.words[index];
        }
        InBlock::xor_release(&own.staged, 1U << (ticket & (layout_.batch - 1)));
        waiting = false;
      }
      if (!__any_sync(together, waiting)) return;
      pause(nanoseconds);
    }
  }

  /// A courier's loop. It ends once `closed()` has held and nothing is left. Returns how many
  /// messages it moved.
  template <class Closed>
  __device__ uint64_t carry(uint32_t courier, Closed closed) const {
    uint64_t moved = 0;
    for (uint32_t idle_rounds = 0;;) {
      const bool last = __all_sync(kAllLanes, closed());
      idle_rounds = carry_round(courier, moved) ? 0 : min(idle_rounds + 1, 16U);
      if (idle_rounds == 0) continue;
      if (last) return moved;
      pause(16 * idle_rounds);
    }
  }

 private:
  static constexpr uint32_t kWords = Packet<T>::kWords;
  using Destination = Ring<T, kTransport>;

  __device__ Route& route(uint32_t receiver) const {
    return in_shared_memory<Route>(layout_.outbox_offset)[receiver];
  }

  __device__ uint32_t& staged_word(uint32_t receiver, uint32_t ticket, uint32_t index) const {
    uint32_t* places = in_shared_memory(layout_.outbox_offset + layout_.receivers * sizeof(Route));
    const uint32_t batch = layout_.batch;
    return places[receiver * (batch * kWords + 1) + index * batch + (ticket & (batch - 1))];
  }

  /// How many tickets in a row, from `drained` on, have their messages in place.
  __device__ uint32_t count_staged(const Route& own, uint32_t drained) const {
    const uint32_t batch = layout_.batch;
    const uint32_t places = kAllLanes >> (kLanes - batch);
    const uint32_t bits = InBlock::load_acquire(&own.staged);
    const uint32_t this_lap = (drained & batch) == 0 ? bits : bits ^ places;
    const uint64_t both_laps = this_lap | uint64_t{this_lap ^ places} << batch;
    const uint32_t run = __ffsll(static_cast<long long>(~(both_laps >> (drained & (batch - 1)))));
    return min(run - 1, batch);
  }

  /// Reserves entries for what is staged. Returns whether the ring has room for them now.
  __device__ bool prepare(uint32_t receiver, uint32_t drained) const {
    Route& own = route(receiver);
    const Destination ring(layout_, receiver);
    if (own.count == 0) {
      own.count = count_staged(own, drained);
      if (own.count == 0) return false;
      own.position = ring.reserve(own.count);
    }
    const uint32_t end = own.position + own.count;
    if (end - own.freed > layout_.capacity) own.freed = ring.freed();
    return end - own.freed <= layout_.capacity;
  }

  /// A lane looks after each receiver, so they share their round trips and one fence. A full
  /// ring holds up no other. Returns whether there were any messages.
  __device__ bool carry_round(uint32_t courier, uint64_t& moved) const {
    const uint32_t receiver = courier + lane_index() * layout_.couriers;
    const bool exists = receiver < layout_.receivers;
    const uint32_t drained = exists ? InBlock::load_relaxed(&route(receiver).drained) : 0;
    const bool goes = exists && prepare(receiver, drained);
    const uint32_t count = exists ? route(receiver).count : 0;
    if (!__any_sync(kAllLanes, count != 0)) return false;
    const uint32_t position = exists ? route(receiver).position : 0;
    __syncwarp();
    for (uint32_t left = __ballot_sync(kAllLanes, goes); left != 0; left &= left - 1) {
      const uint32_t lane = __ffs(left) - 1;
      const uint32_t messages = __shfl_sync(kAllLanes, count, lane);
      copy(__shfl_sync(kAllLanes, receiver, lane), __shfl_sync(kAllLanes, drained, lane),
           __shfl_sync(kAllLanes, position, lane), messages);
      moved += messages;
    }
    __syncwarp();
    if (goes) {
      route(receiver).count = 0;
      InBlock::store_release(&route(receiver).drained, drained + count);
      Destination(layout_, receiver).publish(position, count);
    }
    return true;
  }

  __device__ void copy(uint32_t receiver, uint32_t ticket, uint32_t position,
                       uint32_t count) const {
    if (lane_index() >= count) return;
    const Destination ring(layout_, receiver);
    Packet<T> packet;
#pragma unroll
    for (uint32_t index = 0; index < kWords; ++index) {
      packet.words[index] = staged_word(receiver, ticket + lane_index(), index);
    }
#pragma unroll
    for (uint32_t index = 0; index < kWords; ++index) {
      ring.word(position + lane_index(), index) = packet.words[index];
    }
  }

  const Layout& layout_;
};

}  // namespace warpwise::messaging
