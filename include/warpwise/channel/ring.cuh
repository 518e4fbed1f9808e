// One receiver's ring of messages, which any block can write.

#pragma once

#include "layout.cuh"

namespace warpwise::messaging {

/// It has an array for each word of a message, so a warp's transfers coalesce. An entry's valid bit
/// flips each time that it is written, so the receiver never has to clear it.
template <class T, Transport kTransport>
class Ring {
 public:
  using Order = Across<kTransport>;

  __device__ Ring(const Layout& layout, uint32_t receiver)
      : capacity_(layout.capacity), origin_(layout.origin()) {
    if constexpr (kTransport == Transport::kCluster) {
      head_ = in_shared_memory(sizeof(BlockState));
      if (receiver != blockIdx.x) head_ = in_block(head_, receiver);
      entries_ = head_ + layout.head_words;
    } else {
      head_ = layout.heads + receiver * layout.head_words;
      entries_ = layout.entries + size_t{receiver} * capacity_ * Packet<T>::kWords;
    }
  }

  __device__ uint32_t& word(uint32_t position, uint32_t index) const {
    return entries_[index * capacity_ + (position & (capacity_ - 1))];
  }

  __device__ uint64_t* signals() const {
    return reinterpret_cast<uint64_t*>(head_ + Head::kSignals);
  }

  // For senders.

  __device__ uint32_t reserve(uint32_t count) const {
    return origin_ + Order::fetch_add_relaxed(head_ + Head::kReserved, count);
  }

  /// The position before which entries have been read, and so may be written again.
  __device__ uint32_t freed() const { return origin_ + Order::load_acquire(head_ + Head::kFreed); }

  /// From 1 to 32 entries, whose writes are ordered before this thread's call.
  __device__ void publish(uint32_t position, uint32_t count) const {
    const uint64_t bits = ((uint64_t{1} << count) - 1) << position % kLanes;
    Order::fence();
    Order::xor_relaxed(valid_word(position), static_cast<uint32_t>(bits));
    if (bits >> kLanes != 0) {
      Order::xor_relaxed(valid_word(position + kLanes), static_cast<uint32_t>(bits >> kLanes));
    }
  }

  // For the receiver.

  /// Whether a message has come. Unlike an acquire, this leaves what the handlers have in L1.
  __device__ bool has(uint32_t position) const {
    const uint32_t bit = Order::load_relaxed(valid_word(position)) >> position % kLanes & 1;
    return (bit != 0) == ((position & capacity_) == 0);
  }

  /// A whole warp finds where the unbroken run of messages that starts at `position` ends.
  __device__ uint32_t end_of_run(uint32_t position) const {
    const uint32_t first = position - position % kLanes;
    const uint32_t own = first + lane_index() * kLanes;
    uint32_t missing = kAllLanes;
    if (lane_index() * kLanes < capacity_) {
      const uint32_t bits = Order::load_acquire(valid_word(own));
      missing = (own & capacity_) == 0 ? ~bits : bits;
    }
    // Entries before the position may have been written again.
    if (lane_index() == 0) missing &= kAllLanes << position % kLanes;
    const uint32_t broken = __ballot_sync(kAllLanes, missing != 0);
    if (broken == 0) return first + kLanes * kLanes;
    return __shfl_sync(kAllLanes, own + __ffs(missing) - 1, __ffs(broken) - 1);
  }

  __device__ void free_up_to(uint32_t position) const {
    Order::store_release(head_ + Head::kFreed, position - origin_);
  }

 private:
  __device__ uint32_t* valid_word(uint32_t position) const {
    return head_ + Head::kValid + (position & (capacity_ - 1)) / kLanes;
  }

  uint32_t capacity_;
  uint32_t origin_;
  uint32_t* head_;
  uint32_t* entries_;
};

}  // namespace warpwise::messaging
