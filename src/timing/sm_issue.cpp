// The path that each operation takes through an SM. This is the hot loop of timing mode.
#include <utility>

#include "exec/execute.h"
#include "timing/sm.h"

namespace warpwise::timing {
namespace {

using exec::Stall;
using lower::Fence;
using lower::Op;
using lower::OpKind;
using spec::kMaxSubcores;

uint64_t& cycles_of(exec::StallCycles& stalls, Stall reason) {
  return stalls[static_cast<size_t>(reason)];
}

}  // namespace

void Sm::write_results(WarpSlot& slot, const OpTiming& timing, Wait ready) {
  slot.scoreboard[timing.first_result] = ready;
  for (unsigned result = 1; result < timing.results; ++result) {
    slot.scoreboard[timing.slots[result]] = ready;
  }
}

void Sm::fetch(WarpSlot& slot, uint32_t line) {
  // An operation that stands for many instructions may span several lines.
  constexpr uint32_t kLongestOperation = 4;
  const bool straight = line - slot.code_line <= kLongestOperation;
  const Cycle ready = instructions_.fetch(slot.subcore, line, straight, time_of(slot.earliest));
  slot.code_line = line;
  if (ready <= time_of(slot.earliest)) return;
  slot.fetch_began = time_of(slot.earliest);
  slot.earliest = wait_until(ready, Stall::kNoInstruction);
  count_fetch_conflict(slot);
  announce_miss(slot, plugin::Miss::Cache::kInstruction, 1);
}

[[gnu::always_inline]] inline Sm::Wait Sm::with_operands(const WarpSlot& slot,
                                                         const OpTiming& timing, Wait earliest) {
  const auto wait_for = [&](unsigned index) { return slot.scoreboard[timing.slots[index]]; };
  earliest =
      later(later(later(wait_for(0), wait_for(1)), earliest), later(wait_for(2), wait_for(3)));
  for (unsigned index = 4; index < timing.registers; ++index) {
    earliest = later(earliest, wait_for(index));
  }
  if (timing.has_operand_list) [[unlikely]] {
    return with_listed_operands(slot, earliest);
  }
  return earliest;
}

/// It must wait until the times of the operands are known.
void Sm::count_fetch_conflict(WarpSlot& slot) {
  const Cycle otherwise =
      later(time_of(with_operands(slot, slot.timings[slot.pc], 0)), slot.fetch_began);
  if (otherwise >= kNever) return;
  slot.fetch_began = kNever;
  if (otherwise >= time_of(slot.earliest)) return;
  ++slot.worker->conflicts[exec::kInstructionCache];
  slot.worker->fetch_cycles += time_of(slot.earliest) - otherwise;
}

[[gnu::always_inline]] inline void Sm::offer_at_pc(Subcore& subcore, WarpSlot& slot,
                                                   const OpTiming& timing, Wait earliest) {
  if (timing.code_line != slot.code_line) [[unlikely]] {
    fetch(slot, timing.code_line);
    earliest = slot.earliest;
  }
  const Wait wait = with_operands(slot, timing, earliest);
  if (time_of(wait) >= kNever) {
    slot.hold = Hold::kOperands;
    return;
  }
  slot.hold = Hold::kNone;
  slot.operands = wait;
  subcore.offer(slot.slot, timing.port, later(time_of(wait), now_));
}

void Sm::offer(WarpSlot& slot) {
  if (slot.lag == 0) {
    // Another warp may free blocked lanes at any time, and they may then come first.
    const exec::Paths& paths = slot.warp->paths;
    slot.pc = paths.pc();
    slot.lag_limit = paths.blocked().empty() ? paths.rendezvous() : 0;
  }
  offer_at_pc(subcores_[slot.subcore], slot, slot.timings[slot.pc], slot.earliest);
}

/// Time does not depend on what arithmetic computes. So a warp's values are computed only when
/// something needs them, a run of operations at a time, which suits the host's caches.
void Sm::catch_up(WarpSlot& slot) {
  exec::Warp& warp = *slot.warp;
  const LaneMask lanes = warp.paths.active();
  const unsigned threads = count_bits(lanes);
  exec::Counts* const counts = slot.worker->context.counts.data();
  const uint32_t end = slot.pc;
  for (uint32_t pc = end - std::exchange(slot.lag, 0); pc < end; ++pc) {
    const Op& op = slot.ops[pc];
    exec::count_execution(counts[pc], threads);
    op.handler(op.operands.data(), warp.registers, lanes, op.mode);
  }
  warp.paths.skip_to(end);
}

void Sm::go_on(WarpSlot& slot) {
  const exec::Paths& paths = slot.warp->paths;
  if (paths.active() != 0) return offer(slot);
  if (paths.live() != 0) return;
  subcores_[slot.subcore].leave(slot.slot);
  retire_if_drained(slot);
}

/// A device-wide fence waits for the warp's writes, then makes a round trip of its own. That ends
/// in a later window, so it sees all that other SMs wrote before it began.
void Sm::pass_fence_if_ready(WarpSlot& slot) {
  slot.hold = Hold::kFence;
  if (slot.open_reads > 0 || (slot.fence == Fence::kDevice && slot.open_writes > 0)) return;
  if (slot.clustered && slot.fence == Fence::kDevice) {
    if (!port_.landed_before(remote_[index_of(slot)].fence_ticket)) return;
    std::erase(held_by_port_, index_of(slot));
  }
  Cycle end = later(slot.idle_since, slot.reads_done);
  if (slot.fence == Fence::kDevice) end = later(end, slot.writes_done) + gpu_.l2.latency;
  if (slot.fence == Fence::kBlock) end += gpu_.sm.block_fence_latency;
  if (slot.fence == Fence::kProxy) end += gpu_.async.proxy_fence_latency;
  if (slot.fence == Fence::kSharedProxy) end += gpu_.async.shared_proxy_fence_latency;
  if (slot.clustered) end = later(end, remote_[index_of(slot)].fence_turn);
  slot.earliest = wait_until(end, Stall::kMembar);
  offer(slot);
}

void Sm::wake_released(Seat& seat) {
  const exec::WarpMask released = std::exchange(seat.block.released, 0);
  const Cycle when = later(now_, barrier_unit_free_) + gpu_.sm.barrier_latency;
  for (const unsigned index : SetBits(released)) {
    WarpSlot& slot = slots_[seat.slot_of(index)];
    slot.earliest = wait_until(when, Stall::kBarrier);
    offer(slot);
  }
}

void Sm::time_access(const Op& op, WarpSlot& slot) {
  const exec::Footprint& footprint = slot.worker->context.footprint;
  const OpTiming& timing = slot.timings[slot.pc];
  const IssuedAccess access{op,           footprint,       now_,          index_of(slot),
                            slot.account, slot.worker->l1, timing.address};
  const Cycle done =
      timing.relief == Relief::kNone ? memory_.access(access) : relieved_access(access, slot);
  const Stall reason = footprint.line_count > 0 ? Stall::kLongScoreboard : Stall::kShortScoreboard;
  write_results(slot, timing, wait_until(done, reason));
  if (done == kNever) {
    ++(op.results == 0 ? slot.open_writes : slot.open_reads);
  } else if (memory_.loops_in_shared(op)) {
    slot.earliest = later(slot.earliest, wait_until(done, reason));
  }
}

/// Returns false if the warp is now held, or has been offered again.
[[gnu::always_inline]] inline bool Sm::time_effects(const Op& op, LaneMask lanes, WarpSlot& slot) {
  switch (op.kind) {
    case OpKind::kLoad:
    case OpKind::kStore:
    case OpKind::kTexture:
    case OpKind::kAtomic:
      slot.clustered ? time_cluster_access(op, slot) : time_access(op, slot);
      break;
    case OpKind::kCopy: time_copy(op, lanes, slot); break;
    case OpKind::kBulkCopy:
    case OpKind::kTensorCopy: start_bulk_copies(slot); return false;
    case OpKind::kPeerCopy: send_messages(slot); break;
    case OpKind::kCopyGroup: use_copy_groups(op, lanes, slot); return false;
    case OpKind::kMbarrier: time_mbarrier(op, lanes, slot); break;
    case OpKind::kMatrixMove:
    case OpKind::kProduct:
    case OpKind::kGroupProduct:
      if (lanes == kAllLanes) time_matrices(op, slot);
      break;
    case OpKind::kBarrier:
      barrier_unit_free_ = later(barrier_unit_free_, now_) + gpu_.sm.barrier_latency_per_warp;
      break;
    case OpKind::kFence:
      slot.fence = op.mode_as<Fence>();
      if (slot.clustered) begin_cluster_fence(op, slot);
      if (slot.fence == Fence::kCluster) break;
      if (slot.fence == Fence::kDevice || slot.fence == Fence::kAcquire) memory_.invalidate_l1();
      pass_fence_if_ready(slot);
      return false;
    case OpKind::kCollective:
      if (op.cost.pipe != spec::Pipe::kLsu) break;
      write_results(slot, slot.timings[slot.pc],
                    wait_until(memory_.shuffle(now_), Stall::kShortScoreboard));
      break;
    default: break;
  }
  return true;
}

void Sm::issue_other(const Op& op, LaneMask lanes, WarpSlot& slot) {
  exec::Warp& warp = *slot.warp;
  exec::Context& context = slot.worker->context;
  if (op.kind == OpKind::kService) return callers_.push_back(index_of(slot));
  if (op.kind == OpKind::kSleep) {
    slot.earliest = wait_until(slot.idle_since + exec::sleep_cycles(op, lanes, warp, context.grid),
                               Stall::kSleeping);
  }

  const uint32_t pc = warp.paths.pc();
  const LaneMask active = warp.paths.active();
  if (op.kind == OpKind::kSpecial) context.cycle = now_ - launch_of(slot).ready;
  issuing_ = &slot;
  const Relief relief = slot.timings[pc].relief;
  if (relief != Relief::kNone) [[unlikely]] {
    note_relieved(op, lanes, slot);
  }
  if (exec::execute(op, lanes, warp, context)) {
    subcores_[slot.subcore].yield(slot.slot);
  }
  if (!time_effects(op, lanes, slot)) return;

  if (warp.paths.pc() != pc + 1 && op.kind != OpKind::kSleep && relief != Relief::kFree) {
    const bool switched = (warp.paths.active() & active) != active;
    const Cycle resolved =
        now_ + gpu_.sm.branch_latency + (switched ? gpu_.sm.divergence_latency : 0);
    slot.earliest = wait_until(later(resolved, slot.idle_since), Stall::kBranchResolving);
  }
  if (op.kind == OpKind::kClusterBarrier || (op.kind == OpKind::kExit && slot.clustered)) {
    time_cluster_barrier(op, slot);
  }
  const bool released = (warp.block->released & warp.bit()) != 0;
  if (warp.block->released != 0) wake_released(seat_of(slot));
  if (warp.block->woken != 0) wake_suspended(seat_of(slot), &slot);
  if (!released) go_on(slot);
}

/// Returns whether it only computed.
[[gnu::always_inline]] inline bool Sm::issue(Subcore& subcore, WarpSlot& slot,
                                             const Subcore::Choice& choice) {
  const Cycle now = now_;
  Worker& worker = *slot.worker;
  const uint32_t pc = slot.pc;
  const OpTiming& timing = slot.timings[pc];

  // The cycles since its last issue went to its operands, then its port, then other warps.
  exec::StallCycles& stalls = worker.stalls[pc];
  const Cycle operands = time_of(slot.operands);
  const Cycle port = later(sooner(choice.port_free, now - choice.passed_over), operands);
  stalls[slot.operands % (1 << kReasonBits)] += operands - slot.idle_since;
  cycles_of(stalls, timing.port_stall) += port - operands;
  cycles_of(stalls, Stall::kNotSelected) += now - port;
  worker.conflicts[timing.pipe] += static_cast<uint64_t>(operands < port);
  worker.conflicts[exec::kIssueSlot] += static_cast<uint64_t>(port < now);
  ++worker.operations;

  subcore.occupy(timing, now, horizon_);
  const Cycle idle_since = now + timing.issue_cycles;
  const Wait earliest = wait_until(idle_since, Stall::kWait);
  slot.idle_since = idle_since;
  slot.earliest = earliest;

  if (timing.can_lag && pc + 1 < slot.lag_limit) {
    write_results(slot, timing, wait_until(now + timing.latency, timing.reader_stall));
    slot.pc = pc + 1;
    ++slot.lag;
    offer_at_pc(subcore, slot, (&timing)[1], earliest);
    return true;
  }

  if (slot.lag != 0) catch_up(slot);
  exec::Warp& warp = *slot.warp;
  const Op& op = slot.ops[pc];
  exec::count_execution(worker.context.counts[pc], count_bits(warp.paths.active()));
  if (const LaneMask lanes = exec::enabled_lanes(op, warp); lanes != 0) {
    write_results(slot, timing, wait_until(now_ + timing.latency, timing.reader_stall));
    if (op.kind != OpKind::kAlu) {
      issue_other(op, lanes, slot);
      return false;
    }
    op.handler(op.operands.data(), warp.registers, lanes, op.mode);
  }
  warp.paths.advance();
  offer(slot);
  return op.kind == OpKind::kAlu;
}

/// Returns whether that can have changed nothing for the other sub-cores.
template <bool kWatched>
[[gnu::always_inline]] inline bool Sm::serve_subcore(Subcore* subcores, uint32_t number,
                                                     uint32_t count) {
  Subcore& subcore = subcores[number];
  const Subcore::Choice choice = subcore.choose(now_, [&](Port port) {
    return port == kMissPort ? memory_.accepts_miss_at() : memory_.accepts_at();
  });
  if (choice.slot == Subcore::kNobody) return true;
  const uint32_t index = choice.slot * count + number;
  WarpSlot& slot = slots_[index];
  if (slot.window != window_) prefetch_warp(slot);
  const OpTiming& timing = slot.timings[slot.pc];
  first_subcore_ = timing.pipe == kLsuPort ? number + 1 : first_subcore_;
  if (meter_.advance(index, timing.instructions)) [[unlikely]] {
    sample_wps(slot);
  }
  if constexpr (kWatched) {
    const Op& op = slot.ops[slot.pc];
    const MissMark before{memory_.requests().size(), memory_.constant_misses()};
    announce_issue(slot);
    issue(subcore, slot, choice);
    announce_effects(slot, op, before);
    return false;
  } else {
    return issue(subcore, slot, choice) && timing.issue_cycles != 0;
  }
}

template <bool kWatched, uint32_t kSubcores>
void Sm::issue_loop() {
  Subcore* const subcores = subcores_.data();
  const auto count = kSubcores != 0 ? kSubcores : static_cast<uint32_t>(subcores_.size());
  for (;;) {
    Cycle first = kNever;
#pragma GCC unroll 4
    for (uint32_t index = 0; index < count; ++index) {
      first = sooner(first, subcores[index].next_event());
    }
    if (first >= horizon_) {
      if (serve_async_event()) continue;
      return;
    }
    now_ = first;

    // All that are due are served in one pass, in which the host can overlap their work. It starts
    // after the one that last used the LSU, so that none is starved of it.
    uint32_t due = 0;
#pragma GCC unroll 4
    for (uint32_t index = 0; index < count; ++index) {
      due |= static_cast<uint32_t>(subcores[index].next_event() == first) << index;
    }
    const uint32_t later_turns = due & ((1U << first_subcore_) - 1);
    for (const unsigned turn : SetBits((due ^ later_turns) | later_turns << kMaxSubcores)) {
      if (!serve_subcore<kWatched>(subcores, turn % kMaxSubcores, count)) break;
    }
  }
}

/// Events cost nothing to the schedulers that want none, and the usual number of sub-cores no loop.
void Sm::issue_window() {
  if (watched_) return issue_loop<true, 0>();
  subcores_.size() == 4 ? issue_loop<false, 4>() : issue_loop<false, 0>();
}

}  // namespace warpwise::timing
