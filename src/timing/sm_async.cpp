// Asynchronous copies, and the warps that wait for them.
#include <utility>

#include "exec/async/mbarrier.h"
#include "timing/sm.h"

namespace warpwise::timing {

using exec::Stall;
using lower::Bulk;
using lower::CopyGroup;

void Sm::end_copy(WarpSlot& slot, Cycle done) {
  --slot.warp->copies_in_flight;
  slot.copies_done = std::max(slot.copies_done, done);
}

void Sm::time_copy(const lower::Op& op, LaneMask lanes, WarpSlot& slot) {
  CopyGroups& groups = copies_of(slot).small;
  const Cycle done =
      memory_.access({op, slot.worker->context.footprint, now_, index_of(slot), slot.account,
                      slot.worker->l1, slot.timings[slot.pc].address, groups.next()});
  groups.add(lanes, kNever, now_);
  ++slot.warp->copies_in_flight;
  if (done != kNever) finish_copy(slot, groups.next() - 1, done);
}

void Sm::finish_copy(WarpSlot& slot, CopyGroups::Ticket ticket, Cycle loaded) {
  const Cycle done = loaded + gpu_.async.copy_latency;
  WarpCopies& copies = copies_of(slot);
  copies.small.finish(ticket, done);
  end_copy(slot, done);
  if (!copies.arrivals.empty()) schedule_arrivals(slot);
}

/// Those of cp.async.mbarrier.arrive whose copies now have times.
void Sm::schedule_arrivals(WarpSlot& slot) {
  WarpCopies& copies = copies_of(slot);
  std::erase_if(copies.arrivals, [&](const WarpCopies::Arrival& arrival) {
    const Cycle done = copies.small.copies_done(arrival.signal.lanes, arrival.after);
    if (done != kNever) schedule(arrival.signal, index_of(slot), done);
    return done != kNever;
  });
}

void Sm::schedule(const exec::Signal& signal, uint32_t warp, Cycle when, bool for_own_block) {
  signals_.push({std::max(when, now_), signals_scheduled_++, warp, signal, for_own_block});
  update_horizon();
}

void Sm::time_mbarrier(const lower::Op& op, LaneMask lanes, WarpSlot& slot) {
  if (slot.clustered) send_messages(slot);
  const Cycle done = memory_.pass_through_shared(now_) + gpu_.async.barrier_latency;
  write_results(slot, slot.timings[slot.pc], wait_until(done, Stall::kShortScoreboard));
  WarpCopies& copies = copies_of(slot);
  if ((slot.warp->suspended & lanes) != 0) {
    copies.timeout = std::min(copies.timeout, now_ + gpu_.async.wait_timeout);
    next_timeout_ = std::min(next_timeout_, copies.timeout);
    update_horizon();
  } else if (op.mode_as<lower::Mbarrier>() == lower::Mbarrier::kArriveAfterCopies) {
    for (const exec::Signal& signal : slot.worker->context.signals) {
      copies.arrivals.push_back({signal, copies.small.next()});
      ++slot.warp->copies_in_flight;
    }
    schedule_arrivals(slot);
  }
}

void Sm::start_bulk_copies(WarpSlot& slot) {
  WarpCopies& copies = copies_of(slot);
  Cycle issued = now_;
  for (exec::BulkJob& job : slot.worker->context.bulk_jobs) {
    const CopyGroups::Ticket ticket = copies.bulk.next();
    if (job.action == Bulk::kStore || job.action == Bulk::kReduce) {
      copies.bulk.add(job.signal.lanes, kNever, now_);
      copies.bulk_reads.add(job.signal.lanes, kNever, now_);
    }
    tma_.add({std::move(job), index_of(slot), ticket, slot.account, issued});
    ++slot.warp->copies_in_flight;
    issued += gpu_.tma.issue_cycles;
  }
  slot.worker->context.bulk_jobs.clear();
  update_horizon();
  slot.earliest = std::max(slot.earliest, wait_until(issued, Stall::kMioThrottle));
  if (!tma_.is_full()) return offer(slot);
  slot.hold = Hold::kTmaQueue;
  held_by_tma_.push_back(index_of(slot));
}

/// Only a load needs its block after this. A write is then on its way, like a store's.
void Sm::note_sent(const TmaUnit::Order& order) {
  WarpSlot& slot = slots_[order.warp];
  if (order.job.action != Bulk::kLoad) {
    const Cycle read = order.sent + gpu_.shared.latency;
    if (order.job.action != Bulk::kPrefetch) copies_of(slot).bulk_reads.finish(order.ticket, read);
    end_copy(slot, read);
    reconsider(slot);
  }
  if (tma_.is_full()) return;
  for (const uint32_t index : held_by_tma_) {
    WarpSlot& held = slots_[index];
    held.earliest = std::max(held.earliest, wait_until(order.sent, Stall::kMioThrottle));
    offer(held);
  }
  held_by_tma_.clear();
}

void Sm::note_complete(const TmaUnit::Order& order) {
  if (order.job.action == Bulk::kPrefetch) return;
  WarpSlot& slot = slots_[order.warp];
  if (order.job.action == Bulk::kLoad) {
    if (slot.clustered) multicast(order);
    const bool own = (order.job.receivers >> slot.warp->block->rank & 1) != 0;
    return schedule(order.job.signal, order.warp, order.done, own);
  }
  slot.worker->last_activity = std::max(slot.worker->last_activity, order.done);
  copies_of(slot).bulk.finish(order.ticket, order.done);
  reconsider(slot);
}

void Sm::use_copy_groups(const lower::Op& op, LaneMask lanes, WarpSlot& slot) {
  WarpCopies& copies = copies_of(slot);
  switch (op.mode_as<CopyGroup>()) {
    case CopyGroup::kCommit: copies.small.commit(lanes, now_); return offer(slot);
    case CopyGroup::kBulkCommit:
      copies.bulk.commit(lanes, now_);
      copies.bulk_reads.commit(lanes, now_);
      return offer(slot);
    case CopyGroup::kProductCommit: copies.products.commit(lanes, now_); return offer(slot);
    case CopyGroup::kProductWait: copies.awaited = &copies.products; break;
    case CopyGroup::kWait: copies.awaited = &copies.small; break;
    case CopyGroup::kBulkWait: copies.awaited = &copies.bulk; break;
    case CopyGroup::kBulkWaitRead: copies.awaited = &copies.bulk_reads; break;
  }
  copies.waiting_lanes = lanes;
  copies.pending_groups = op.target;
  pass_groups_if_ready(slot);
}

void Sm::pass_groups_if_ready(WarpSlot& slot) {
  slot.hold = Hold::kCopyGroups;
  const WarpCopies& copies = copies_of(slot);
  const Cycle done = copies.awaited->groups_done(copies.waiting_lanes, copies.pending_groups);
  if (done == kNever) return;
  const Stall reason = copies.awaited == &copies.products ? Stall::kGmma : Stall::kLongScoreboard;
  slot.earliest = std::max(slot.earliest, wait_until(done, reason));
  offer(slot);
}

/// A warp whose other lanes run is already offered for them, so it waits until it next issues.
void Sm::wake_suspended(Seat& seat, const WarpSlot* issuing) {
  // A warp's arrival has yet to reach the barrier; a copy's signal is there.
  const Cycle ended = now_ + (issuing != nullptr ? gpu_.async.barrier_latency : 0);
  for (const unsigned index : SetBits(seat.block.woken)) {
    WarpSlot& slot = slots_[seat.slot_of(index)];
    const bool idle = slot.warp->paths.active() == 0;
    if (!idle && &slot != issuing) continue;
    const bool by_cluster = (slot.warp->woken & slot.warp->suspended) == 0;
    exec::resume_woken(*slot.warp);
    if (slot.warp->suspended == 0) copies_of(slot).timeout = kNever;
    if (!idle) continue;
    slot.earliest = std::max(slot.earliest, by_cluster ? wait_until(now_, Stall::kBarrier)
                                                       : wait_until(ended + gpu_.async.wake_latency,
                                                                    Stall::kLongScoreboard));
    if (&slot != issuing) offer(slot);
  }
}

void Sm::deliver_signal() {
  const DueSignal due = signals_.top();
  signals_.pop();
  WarpSlot& slot = slots_[due.warp];
  issuing_ = &slot;
  if (due.for_own_block)
    exec::deliver(due.signal, *slot.warp->block, *slot.warp, slot.worker->context);
  end_copy(slot, now_);
  wake_suspended(seat_of(slot), nullptr);
  if (slot.hold == Hold::kExit) retire_if_drained(slot);
}

void Sm::time_out_waits() {
  next_timeout_ = kNever;
  for (WarpSlot& slot : slots_) {
    Cycle& timeout = copies_of(slot).timeout;
    if (timeout <= now_) {
      timeout = kNever;
      exec::time_out(*slot.warp);
      wake_suspended(seat_of(slot), nullptr);
    }
    next_timeout_ = std::min(next_timeout_, timeout);
  }
}

void Sm::update_horizon() {
  const Cycle next = std::min({tma_.next_event(), signals_.empty() ? kNever : signals_.top().when,
                               next_timeout_, port_.next_event(), warpgroups_.next_event()});
  horizon_ = std::min(window_end_, next);
  next_async_event_ = tma_.has_answers_to_take() ? 0 : next;
}

bool Sm::serve_async_event() {
  if (horizon_ >= window_end_) return false;
  now_ = std::max(now_, horizon_);
  if (!signals_.empty() && signals_.top().when <= now_) {
    deliver_signal();
  } else if (port_.next_event() <= now_) {
    take_parcel();
  } else if (warpgroups_.next_event() <= now_) {
    feed_warpgroup_unit();
  } else if (next_timeout_ <= now_) {
    time_out_waits();
  } else if (const TmaUnit::Order* order = tma_.send(now_, window_end_)) {
    note_sent(*order);
  }
  update_horizon();
  return true;
}

}  // namespace warpwise::timing
