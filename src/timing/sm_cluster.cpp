// What passes between the SMs that hold a cluster's blocks.
#include <utility>

#include "exec/cluster/barrier.h"
#include "timing/sm.h"

namespace warpwise::timing {
namespace {

using exec::Message;
using exec::Stall;
using lower::Fence;
using lower::OpKind;
using Stage = Parcel::Stage;

}  // namespace

void Sm::post(uint32_t sm, Cycle when, Parcel parcel) {
  all_[sm].port_.post(when, std::move(parcel));
  all_[sm].update_horizon();
}

/// The lanes of one access may go to global memory, the block's own, and several others'.
void Sm::time_cluster_access(const lower::Op& op, WarpSlot& slot) {
  const exec::Context& context = slot.worker->context;
  const uint32_t open_before = slot.open_reads;
  time_access(op, slot);
  const size_t from_l2 = slot.open_reads - open_before;
  const OpTiming& timing = slot.timings[slot.pc];
  if (op.results > 0) {
    Wait ready = from_l2 > 0 ? 0 : slot.scoreboard[timing.slots[0]];
    if (from_l2 == 0 && context.footprint.shared_wavefronts > 0 && op.may_reach_cluster()) {
      ready += Wait{gpu_.cluster.window_latency} << kReasonBits;
      write_results(slot, timing, ready);
    }
    if (!context.messages.empty()) {
      remote_[index_of(slot)].reads.push_back(
          {&op, context.messages.size() + from_l2, time_of(ready)});
      slot.open_reads = open_before + 1;
      write_results(slot, timing, wait_until(kNever, Stall::kLongScoreboard));
    }
  }
  send_messages(slot);
}

/// A warp goes on once its messages are near the head of the queues at both ends.
void Sm::send_messages(WarpSlot& slot) {
  std::vector<Message>& messages = slot.worker->context.messages;
  const std::shared_ptr<exec::Cluster>& cluster = slot.warp->block->cluster;
  const Cycle hop = gpu_.cluster.hop_latency;
  Cycle issued = now_;
  for (Message& message : messages) {
    const uint32_t receiver = cluster->sms[message.rank];
    const Cycle leaves = port_.send(message, now_);
    if (message.kind == Message::Kind::kSignal) {
      issued += gpu_.tma.issue_cycles;
    } else {
      const Cycle turn = std::max(leaves + hop, all_[receiver].port_.received_all_at());
      issued = std::max(issued, turn - std::min(turn, hop + gpu_.l1.queue_cycles));
    }
    // Fences do not wait for bulk copies, but the block does.
    const bool fenced = !message.wants_reply() && message.kind != Message::Kind::kSignal;
    if (!message.wants_reply()) ++slot.warp->copies_in_flight;
    post(receiver, leaves + hop,
         {Stage::kArriving, std::move(message), cluster, &launch_of(slot), id_, index_of(slot),
          fenced ? port_.begin_write() : 0});
  }
  messages.clear();
  slot.earliest = std::max(slot.earliest, wait_until(issued, Stall::kMioThrottle));
}

/// It is called as a window opens, so no SM of the GPC has got further.
void Sm::multicast(const TmaUnit::Order& order) {
  WarpSlot& slot = slots_[order.warp];
  const exec::Block& block = *slot.warp->block;
  for (const unsigned rank : SetBits(order.job.receivers & ~(exec::RankMask{1} << block.rank))) {
    const Message message{Message::Kind::kSignal, rank, nullptr, slot.warp, order.job.signal};
    post(block.cluster->sms[rank], std::max(order.done, now_),
         {Stage::kMulticast, message, block.cluster, &launch_of(slot)});
  }
}

void Sm::take_parcel() {
  Parcel parcel = port_.take();
  TimedLaunch* const launch = parcel.launch;
  exec::Block* const block = parcel.cluster->blocks[parcel.message.rank];
  try {
    switch (parcel.stage) {
      case Stage::kReturning: return take_return(parcel);
      case Stage::kArriving: return admit_parcel(std::move(parcel));
      case Stage::kDue: perform_parcel(std::move(parcel)); break;
      case Stage::kMulticast:
        if (block != nullptr) exec::perform(parcel.message, *launch->contexts[thread_]);
        break;
      case Stage::kPhaseEnd:
        if (block != nullptr) exec::open_cluster_barrier(*block);
    }
  } catch (const exec::Stop& stop) {
    fault = {now_, launch, stop};
    window_end_ = 0;
    return;
  }
  if (block != nullptr && block->woken != 0) wake_suspended(seat_of(*block), nullptr);
}

void Sm::admit_parcel(Parcel parcel) {
  exec::check_arrival(parcel.message, parcel.launch->grid);
  const bool signals = parcel.message.kind != Message::Kind::kAccess;
  const Cycle due =
      port_.receive(parcel.message, now_) + (signals ? gpu_.cluster.signal_latency : 0);
  parcel.stage = Stage::kDue;
  port_.post(due, std::move(parcel));
}

void Sm::perform_parcel(Parcel parcel) {
  const Message& message = parcel.message;
  exec::perform(message, *parcel.launch->contexts[thread_]);
  const Cycle hop = gpu_.cluster.hop_latency;
  const Cycle served = memory_.serve_remote(now_, message.wavefronts);
  Cycle back = now_ + hop;
  if (message.wants_reply()) {
    const Cycle passed = served - gpu_.shared.latency;
    const Cycle latency = gpu_.shared.latency + gpu_.cluster.window_latency;
    back = port_.reply(message, passed) + hop + latency;
    // A load, and then a compare-and-swap for each lane of a word, each of which is a round trip.
    if (message.op->access.floating) {
      back += message.wavefronts * (2 * hop + latency + gpu_.shared.atomic_loop_latency);
    }
  }
  parcel.stage = Stage::kReturning;
  const uint32_t sender = parcel.sender;
  post(sender, back, std::move(parcel));
}

void Sm::take_return(const Parcel& parcel) {
  WarpSlot& slot = slots_[parcel.slot];
  slot.worker->last_activity = std::max(slot.worker->last_activity, now_);
  const Message& message = parcel.message;
  message.wants_reply() ? end_read(slot, *message.op, now_) : end_copy(slot, now_);
  if (!message.wants_reply() && message.kind != Message::Kind::kSignal) {
    port_.end_write(parcel.ticket);
    for (const uint32_t index : std::vector(held_by_port_)) {
      WarpSlot& held = slots_[index];
      if (parcel.ticket >= remote_[index].fence_ticket) continue;
      held.writes_done = std::max(held.writes_done, now_);
      pass_fence_if_ready(held);
    }
  }
  reconsider(slot);
}

/// A GPU has no fence between the block's and the device's. One that releases also waits for the
/// remote writes of other warps, which a barrier may have ordered before it.
void Sm::begin_cluster_fence(const lower::Op& op, WarpSlot& slot) {
  WarpRemote& remote = remote_[index_of(slot)];
  if (slot.fence == Fence::kCluster && op.access.releases) {
    releases_.take_for(now_, gpu_.cluster.release_interval);
    remote.fence_turn = releases_.free_at();
  }
  if (slot.fence == Fence::kCluster || slot.fence == Fence::kBlock) {
    if (op.access.acquires) slot.fence = Fence::kAcquire;
    if (op.access.releases) slot.fence = Fence::kDevice;
  }
  if (slot.fence != Fence::kDevice) return;
  remote.fence_ticket = port_.writes_begun();
  held_by_port_.push_back(index_of(slot));
}

/// After an arrival, a wait or an exit. An arrival travels behind the SM's earlier messages.
void Sm::time_cluster_barrier(const lower::Op& op, WarpSlot& slot) {
  const std::shared_ptr<exec::Cluster>& cluster = slot.warp->block->cluster;
  if (op.kind == OpKind::kClusterBarrier) {
    slot.earliest = wait_until(now_ + gpu_.cluster.barrier_latency, Stall::kBarrier);
    if (op.mode_as<lower::ClusterBarrier>() == lower::ClusterBarrier::kWait) return;
  }
  cluster->last_arrival = std::max({cluster->last_arrival, now_, port_.sent_all_at()});
  for (const unsigned rank : SetBits(std::exchange(cluster->unposted, 0))) {
    post(cluster->sms[rank], cluster->last_arrival + gpu_.cluster.hop_latency,
         {Stage::kPhaseEnd, {.rank = rank}, cluster});
  }
}

}  // namespace warpwise::timing
