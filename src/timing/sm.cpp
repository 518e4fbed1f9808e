#include "timing/sm.h"

#include "base/error.h"
#include "base/prefetch.h"
#include "exec/execute.h"

namespace warpwise::timing {

Sm::Sm(const spec::Gpu& gpu, uint32_t id, Plugins& plugins, std::deque<Sm>& all)
    : gpu_(gpu),
      id_(id),
      plugins_(plugins),
      slots_(gpu.sm.max_warps),
      memory_(gpu, id, plugins.make_l1_policy(id)),
      instructions_(gpu),
      tma_(gpu, memory_, store_buffer_),
      all_(all),
      port_(gpu),
      meter_(gpu.sm.max_warps, gpu.wps.distance) {
  for (uint32_t index = 0; index < gpu.sm.subcores; ++index) views_.emplace_back(*this, index);
}

/// After something that the warp may be held for has got its time.
void Sm::reconsider(WarpSlot& slot) {
  switch (slot.hold) {
    case Hold::kOperands:
      if (slot.fetch_began != kNever) count_fetch_conflict(slot);
      return offer(slot);
    case Hold::kFence: return pass_fence_if_ready(slot);
    case Hold::kCopyGroups: return pass_groups_if_ready(slot);
    case Hold::kExit: return retire_if_drained(slot);
    case Hold::kTmaQueue:
    case Hold::kNone: break;
  }
}

void Sm::end_read(WarpSlot& slot, const lower::Op& op, Cycle done) {
  if (slot.clustered) {
    std::vector<WarpRemote::Read>& reads = remote_[index_of(slot)].reads;
    if (const auto read = std::ranges::find(reads, &op, &WarpRemote::Read::op);
        read != reads.end()) {
      done = read->done = std::max(read->done, done);
      if (--read->parts_left > 0) return;
      reads.erase(read);
    }
  }
  --slot.open_reads;
  slot.reads_done = std::max(slot.reads_done, done);
  write_results(slot, slot.timings[&op - slot.ops], wait_until(done, exec::Stall::kLongScoreboard));
}

void Sm::take_answers() {
  const std::span<const OpenAccess> answered = memory_.collect();
  for (const OpenAccess& access : answered) warpwise::prefetch(slots_[access.warp]);
  for (const OpenAccess& access : answered) {
    const WarpSlot& slot = slots_[access.warp];
    if (access.op->results == 0) continue;
    prefetch_line(slot.scoreboard + slot.timings[access.op - slot.ops].first_result);
    prefetch_line(slot.warp);
  }
  for (const OpenAccess& access : answered) {
    WarpSlot& slot = slots_[access.warp];
    slot.worker->last_activity = std::max(slot.worker->last_activity, access.done);
    if (access.op->kind == lower::OpKind::kCopy) {
      finish_copy(slot, access.ticket, access.done);
    } else if (access.op->results == 0) {
      --slot.open_writes;
      slot.writes_done = std::max(slot.writes_done, access.done);
    } else if (access.prefetched) {
      --slot.open_reads;
      slot.reads_done = std::max(slot.reads_done, access.done);
    } else {
      end_read(slot, *access.op, access.done);
    }
    reconsider(slot);
  }
  if (next_async_event_ == 0) {
    tma_.collect([&](const TmaUnit::Order& order) { note_complete(order); });
    update_horizon();
  }
  memory_.begin_window();
  store_buffer_.clear();
  for (Subcore& subcore : subcores_) subcore.look_again(now_);
}

/// Points the warps at the counters of the host thread that now runs this SM.
void Sm::count_on(unsigned thread) {
  if (thread != thread_) {
    thread_ = thread;
    for (WarpSlot& slot : slots_) {
      if (slot.worker != nullptr) slot.worker = &launch_of(slot).workers[thread];
    }
  }
  for (const Tenant& tenant : tenants_) {
    if (tenant.launch != nullptr) tenant.launch->contexts[thread]->store_buffer = &store_buffer_;
  }
}

void Sm::guarded(auto work) {
  try {
    work();
  } catch (const exec::Stop& stop) {
    // Another SM would take them for its own.
    issuing_->worker->context.bulk_jobs.clear();
    issuing_->worker->context.messages.clear();
    fault = {now_, &launch_of(*issuing_), stop};
  } catch (const Error& error) {
    // As a fault, the earliest is the one that is reported, whichever thread found it.
    const auto tenant =
        std::ranges::find_if(tenants_, [](const Tenant& each) { return each.launch != nullptr; });
    fault = {now_, tenant->launch, {exec::Outcome::kPluginFailure, error.what()}};
  }
}

/// A whole GPU's warps outgrow the host's caches, so each window finds them cold.
void Sm::prefetch_warp(WarpSlot& slot) {
  slot.window = window_;
  const lower::Program& program = slot.worker->context.grid.program;
  warpwise::prefetch(*slot.warp);
  warpwise::prefetch(slot.scoreboard, scoreboard_slots(program) * sizeof(Wait));
  prefetch_line(slot.registers);
  const size_t bytes = register_piece_bytes(program);
  for (const unsigned piece : SetBits(slot.timings[slot.pc].upcoming_pieces)) {
    warpwise::prefetch(slot.registers + piece * bytes, bytes);
  }
}

/// Warps that are ready already wait for a unit, which few of them will get. The others issue.
void Sm::prefetch_due_warps() {
  const size_t count = subcores_.size();
  std::array<SlotMask, spec::kMaxSubcores> due;  // NOLINT(*-member-init)
  for (size_t index = 0; index < count; ++index) {
    due[index] = subcores_[index].due_before(window_end_);
    for (const unsigned slot : SetBits(due[index] | subcores_[index].ready())) {
      warpwise::prefetch(slots_[slot * count + index]);
    }
  }
  for (size_t index = 0; index < count; ++index) {
    for (const unsigned slot : SetBits(due[index])) prefetch_warp(slots_[slot * count + index]);
  }
}

void Sm::begin_window() {
  ++window_;
  if (memory_.has_requests()) warpwise::prefetch(*this);
  for (const Subcore& subcore : subcores_) subcore.prefetch();
  take_answers();
  for (const Arrival& arrival : arrivals_) start_block(arrival);
  arrivals_.clear();
  prefetch_due_warps();
}

void Sm::run(Cycle begin, Cycle end, unsigned thread) {
  now_ = begin;
  window_end_ = end;
  horizon_ = std::min(end, next_async_event_);
  count_on(thread);
  guarded([&] {
    begin_window();
    issue_window();
  });
}

void Sm::open_window(Cycle begin, Cycle end, unsigned thread) {
  now_ = begin;
  window_end_ = end;
  count_on(thread);
  guarded([&] { begin_window(); });
}

void Sm::run_until(Cycle end) {
  if (fault) return;
  window_end_ = end;
  update_horizon();
  count_on(thread_);
  guarded([&] { issue_window(); });
}

void Sm::serve_calls(Cycle now) {
  now_ = now;
  for (const uint32_t index : callers_) {
    WarpSlot& slot = slots_[index];
    const lower::Op& op = slot.ops[slot.warp->paths.pc()];
    try {
      exec::execute(op, exec::enabled_lanes(op, *slot.warp), *slot.warp, slot.worker->context);
    } catch (const exec::Stop& stop) {
      fault = {slot.idle_since, &launch_of(slot), stop};
      break;
    }
    slot.earliest =
        wait_until(slot.idle_since + gpu_.sm.service_call_latency, exec::Stall::kLongScoreboard);
    offer(slot);
  }
  callers_.clear();
}

void Sm::prefetch() const {
  warpwise::prefetch(this, 4 * kHostLineBytes);
  warpwise::prefetch(memory_);
}

Cycle Sm::next_event(Cycle now) const {
  if (memory_.has_requests() || !arrivals_.empty() || !vacancies.empty()) return now;
  Cycle next = std::max(next_async_event_, now);
  for (const Subcore& subcore : subcores_) next = std::min(next, subcore.next_event());
  return next;
}

}  // namespace warpwise::timing
