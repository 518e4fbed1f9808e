// What the warps of a sending block, and of a receiving one, each do.

#pragma once

#include "inbox.cuh"
#include "outbox.cuh"

namespace warpwise {
namespace messaging {

/// The block's other warps are its couriers.
__device__ inline uint32_t sending_warps(const Layout& layout) {
  return kBlockWarps - layout.couriers;
}

}  // namespace messaging

/// A thread of a sending block.
template <class T, Transport kTransport>
class Sender {
 public:
  __device__ explicit Sender(const messaging::Layout& layout) : layout_(layout) {}

  /// From 0 to count() - 1. A warp's are consecutive, and neighbouring warps are in different
  /// blocks, so that a little work is spread too.
  __device__ uint32_t rank() const {
    const uint32_t warp =
        messaging::warp_index() * layout_.senders + blockIdx.x - layout_.receivers;
    return warp * messaging::kLanes + messaging::lane_index();
  }
  __device__ uint32_t count() const {
    return layout_.senders * messaging::sending_warps(layout_) * messaging::kLanes;
  }
  __device__ uint32_t receivers() const { return layout_.receivers; }

  /// The receiver sees all that this thread wrote before. Messages may overtake each other.
  __device__ void send(uint32_t receiver, const T& message) const {
    WARPWISE_REQUIRE(receiver < layout_.receivers, "there is no such receiver");
    messaging::Outbox<T, kTransport>(layout_).send(receiver, message);
  }

 private:
  const messaging::Layout& layout_;
};

namespace messaging {

template <class T, Transport kTransport>
__device__ void open_block(const Layout& layout, bool sends) {
  if (threadIdx.x == 0) block_state() = {layout.origin()};
  if (sends) Outbox<T, kTransport>(layout).reset();
  if constexpr (kTransport == Transport::kCluster) {
    for (uint32_t word = threadIdx.x; word < layout.head_words; word += kChannelThreads) {
      in_shared_memory(sizeof(BlockState))[word] = 0;
    }
    sync_cluster();
  }
  __syncthreads();
}

template <Transport kTransport>
__device__ void close_block() {
  __syncthreads();
  // A block's shared memory ends with it, and others may still be reaching for that.
  if constexpr (kTransport == Transport::kCluster) sync_cluster();
}

template <class T, Transport kTransport, class Body>
__device__ void run_sender(const Layout& layout, Body&& body) {
  const uint32_t warps = sending_warps(layout);
  open_block<T, kTransport>(layout, true);
  uint32_t* finished = &block_state().finished_warps;
  if (warp_index() < warps) {
    Sender<T, kTransport> sender(layout);
    body(sender);
    __syncwarp();
    if (lane_index() == 0) InBlock::add_release(finished, 1);
  } else {
    const uint64_t sent = Outbox<T, kTransport>(layout).carry(
        warp_index() - warps, [&] { return InBlock::load_acquire(finished) == warps; });
    if (lane_index() == 0) Tally::close(layout, sent);
  }
  close_block<kTransport>();
}

__device__ inline bool has_stopped() { return InBlock::load_relaxed(&block_state().stopped) != 0; }

/// `handle` is that of Inbox::follow. If it may pass messages on, the block has couriers, and a
/// warp that runs `listen`.
template <class T, Transport kTransport, class Handle, class Listen>
__device__ void run_receiver(const Layout& layout, bool passes_on, Handle&& handle,
                             Listen&& listen) {
  open_block<T, kTransport>(layout, passes_on);
  const uint32_t first_follower = passes_on ? 2 + layout.couriers : 1;
  const Inbox<T, kTransport> inbox(layout, first_follower);
  if (warp_index() >= first_follower) {
    inbox.follow(handle);
  } else if (warp_index() == 0) {
    inbox.lead();
  } else if (warp_index() == 1) {
    listen();
  } else {
    Outbox<T, kTransport>(layout).carry(warp_index() - 2, [] { return has_stopped(); });
  }
  close_block<kTransport>();
}

}  // namespace messaging
}  // namespace warpwise
