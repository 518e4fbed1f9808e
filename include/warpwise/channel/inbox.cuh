// The receiving side. One warp, the leader, watches the ring and wakes followers as messages come.
// They take up to 32 at a time. An idle follower sleeps on a barrier, and costs no issue slots.

#pragma once

#include "ring.cuh"

namespace warpwise::messaging {

/// What became of a lane's message.
enum class Fate { kKept, kHandled, kPassedOn };

template <class T, Transport kTransport>
class Inbox {
 public:
  /// Warp 0 leads. Warps from `first_follower` on follow, and each has the barrier of its number.
  __device__ Inbox(const Layout& layout, uint32_t first_follower)
      : layout_(layout),
        ring_(layout, blockIdx.x),
        followers_((1U << kBlockWarps) - (1U << first_follower)) {}

  /// Until every message to any receiver has been handled.
  __device__ void lead() const {
    BlockState& state = block_state();
    uint32_t arrived = layout_.origin();
    uint32_t freed = arrived;
    uint32_t reported = 0;
    for (bool flowing = true, backlog = false;;) {
      const bool settled = lane_index() == 0 && Tally::is_settled(layout_);
      const uint32_t before = arrived;
      if (!backlog && (flowing || __any_sync(kAllLanes, ring_.has(arrived)))) {
        arrived = ring_.end_of_run(arrived);
      }
      flowing = arrived != before;
      if (__any_sync(kAllLanes, settled)) return stop();
      __syncwarp();
      if (lane_index() == 0 && flowing) InBlock::add_release(&state.credit, arrived - before);
      const uint32_t claimed = from_first_lane(InBlock::load_acquire(&state.claimed));
      backlog = arrived - claimed > 2 * kChannelThreads;
      wake((arrived - claimed + kLanes - 1) / kLanes);
      free_entries(claimed, freed);
      if (lane_index() == 0) report_handled(reported, !flowing && claimed == arrived);
    }
  }

  /// The whole warp calls `handle(has_message, is_new, message)`, which returns a Fate. A lane that
  /// keeps its message tries again, while the others take new ones.
  template <class Handle>
  __device__ void follow(Handle&& handle) const {
    Packet<T> packet = {};
    for (uint32_t holding = 0;;) {
      const uint32_t fresh = __popc(holding) <= kLanes / 2 ? take(~holding, packet) : 0;
      holding |= fresh;
      if (holding == 0) {
        if (!sleep()) return;
        continue;
      }
      const bool has_message = (holding >> lane_index() & 1) != 0;
      const Fate fate = handle(has_message, (fresh >> lane_index() & 1) != 0, packet.message());
      const uint32_t handled = __ballot_sync(kAllLanes, has_message && fate == Fate::kHandled);
      __syncwarp();
      if (lane_index() == 0 && handled != 0) {
        if (layout_.ends_in_order) InBlock::fence();
        InBlock::add_relaxed(&block_state().handled, __popc(handled));
      }
      holding = __ballot_sync(kAllLanes, has_message && fate == Fate::kKept);
    }
  }

 private:
  static constexpr uint32_t kPairThreads = 2 * kLanes;

  /// Gives some of `lanes` a message each, and returns those.
  __device__ uint32_t take(uint32_t lanes, Packet<T>& packet) const {
    uint32_t position = 0;
    const uint32_t count = from_first_lane(lane_index() == 0 ? claim(__popc(lanes), position) : 0);
    if (count == 0) return 0;
    const uint32_t rank = __popc(lanes & lanes_below());
    position = from_first_lane(position) + rank;
    __syncwarp();
    const bool takes = (lanes >> lane_index() & 1) != 0 && rank < count;
    if (takes) {
#pragma unroll
      for (uint32_t index = 0; index < Packet<T>::kWords; ++index) {
        packet.words[index] = ring_.word(position, index);
      }
    }
    __syncwarp();
    if (lane_index() == 0) InBlock::store_release(&block_state().reading[warp_index()], 0);
    return __ballot_sync(kAllLanes, takes);
  }

  /// Takes credit and then positions, so that followers never have to retry.
  __device__ uint32_t claim(uint32_t most, uint32_t& position) const {
    BlockState& state = block_state();
    const uint32_t earliest = InBlock::load_relaxed(&state.claimed);
    if (static_cast<int32_t>(InBlock::load_relaxed(&state.credit)) <= 0) return 0;
    const auto credit = static_cast<int32_t>(InBlock::fetch_add_acquire(&state.credit, 0 - most));
    const uint32_t count = min(static_cast<uint32_t>(max(credit, 0)), most);
    if (count < most) InBlock::add_relaxed(&state.credit, most - count);
    if (count == 0) return 0;
    // This comes first, so a leader that sees the claim leaves its entries alone.
    InBlock::store_relaxed(&state.reading[warp_index()], 2 * earliest + 1);
    // The positions may be those that another follower's credit stood for.
    position = InBlock::fetch_add_acq_rel(&state.claimed, count);
    return count;
  }

  /// Returns false if it was woken to stop. A wake-up that it just misses comes in the next round.
  __device__ bool sleep() const {
    BlockState& state = block_state();
    if (lane_index() == 0) InBlock::xor_relaxed(&state.asleep, 1U << warp_index());
    asm volatile("barrier.sync %0, %1;" ::"r"(warp_index()), "n"(kPairThreads) : "memory");
    return InBlock::load_relaxed(&state.stopped) == 0;
  }

  __device__ uint32_t sleepers() const {
    return from_first_lane(InBlock::load_relaxed(&block_state().asleep));
  }

  __device__ void wake(uint32_t followers) const {
    if (followers == 0) return;
    for (uint32_t left = sleepers(); left != 0 && followers != 0; left &= left - 1, --followers) {
      const uint32_t warp = __ffs(left) - 1;
      if (lane_index() == 0) InBlock::xor_relaxed(&block_state().asleep, 1U << warp);
      asm volatile("barrier.arrive %0, %1;" ::"r"(warp), "n"(kPairThreads) : "memory");
    }
  }

  __device__ void stop() const {
    Tally::order(layout_);
    while (sleepers() != followers_) {
    }
    if (lane_index() == 0) InBlock::store_relaxed(&block_state().stopped, 1);
    wake(kBlockWarps);
  }

  /// A quarter of the ring at a time, since a release is slow. The rest has room for any batch.
  __device__ void free_entries(uint32_t claimed, uint32_t& freed) const {
    const uint32_t step = layout_.capacity / 4;
    if (claimed - freed < step) return;
    __syncwarp();
    const uint32_t mark = InBlock::load_acquire(&block_state().reading[lane_index() % kBlockWarps]);
    // A follower may have claimed more since, and then its position is ahead.
    int32_t unread = mark == 0 ? 0 : max(static_cast<int32_t>(2 * claimed + 1 - mark) / 2, 0);
    for (uint32_t distance = kLanes / 2; distance > 0; distance /= 2) {
      unread = max(unread, __shfl_xor_sync(kAllLanes, unread, distance));
    }
    if (static_cast<int32_t>(claimed - unread - freed) < static_cast<int32_t>(step)) return;
    freed = claimed - unread;
    __syncwarp();
    if (lane_index() == 0) ring_.free_up_to(freed);
  }

  /// In a lull, or before the count could wrap round.
  __device__ void report_handled(uint32_t& reported, bool lull) const {
    const uint32_t more = InBlock::load_relaxed(&block_state().handled) - reported;
    if (more < (lull ? 1U : 1U << 30)) return;
    InBlock::fence();
    Tally::subtract(layout_, more);
    reported += more;
  }

  const Layout& layout_;
  Ring<T, kTransport> ring_;
  uint32_t followers_;
};

}  // namespace warpwise::messaging
