#include "timing/sm.h"

#include "exec/execute.h"

namespace warpwise::timing {
namespace {

using exec::Stall;

void grow(ZeroedMemory& memory, size_t bytes) {
  if (memory.size() < bytes) memory = ZeroedMemory(bytes);
}

}  // namespace

Sm::Sm(const spec::Gpu& gpu, uint32_t id) : gpu_(gpu), id_(id), memory_(gpu) {}

void Sm::begin_launch(const TimedLaunch& launch, uint32_t seats) {
  const exec::Grid& grid = launch.grid;
  launch_ = &launch;
  ops_ = grid.program.ops.data();
  timings_ = launch.timings.data();
  first_subcore_ = 0;
  totals = {.last_activity = launch.start};
  memory_.begin_launch(grid.occupancy.shared_bytes_per_block * grid.occupancy.blocks_per_sm);

  subcores_.clear();
  subcores_.reserve(gpu_.sm.subcores);
  for (uint32_t each = 0; each < gpu_.sm.subcores; ++each) {
    subcores_.emplace_back(launch.make_scheduler());
  }
  seats_.resize(seats);
  slots_.resize(size_t{seats} * grid.warps_per_block);
  scoreboards_.resize(slots_.size() * grid.program.register_layout.slot_count());
  grow(state_, seats * grid.state_bytes());
  grow(stacks_, seats * grid.stack_bytes());
}

void Sm::admit(uint32_t seat, uint64_t block, Cycle start) {
  arrivals_.push_back({seat, block, start});
}

void Sm::start_block(const Arrival& arrival) {
  const exec::Grid& grid = launch_->grid;
  const uint32_t first = arrival.seat * grid.warps_per_block;
  Seat& seat = seats_[arrival.seat];
  seat.block.start(grid, arrival.block,
                   {id_, first, state_.data() + arrival.seat * grid.state_bytes(),
                    stacks_.data() + arrival.seat * grid.stack_bytes()});
  seat.warps_left = grid.warps_per_block;
  seat.last_end = arrival.start;
  if (resident_++ == 0) active_since_ = std::max(arrival.start, active_since_);

  const size_t registers = grid.program.register_layout.slot_count();
  for (exec::Warp& warp : seat.block.warps) {
    const uint32_t index = first + warp.index;
    WarpSlot& slot = slots_[index];
    slot = {.warp = &warp,
            .scoreboard = scoreboards_.data() + index * registers,
            .earliest = wait_until(arrival.start, Stall::kWait),
            .idle_since = arrival.start,
            .started = arrival.start,
            .seat = arrival.seat,
            .subcore = static_cast<uint16_t>(index % gpu_.sm.subcores),
            .slot = static_cast<uint8_t>(index / gpu_.sm.subcores)};
    std::fill_n(slot.scoreboard, registers, 0);
    subcores_[slot.subcore].scheduler().arrive(slot.slot);
    offer(slot);
  }
}

/// A warp keeps its registers until every result that it asked for has arrived.
void Sm::retire_if_drained(WarpSlot& slot) {
  slot.hold = Hold::kExit;
  if (slot.open_reads > 0) return;
  slot.hold = Hold::kNone;
  const Cycle end = std::max(slot.idle_since, slot.reads_done);
  totals.drain_cycles += end - slot.idle_since;
  totals.warp_cycles += end - slot.started;
  totals.last_activity = std::max(totals.last_activity, end);

  Seat& seat = seats_[slot.seat];
  seat.last_end = std::max(seat.last_end, end);
  if (--seat.warps_left > 0) return;
  vacancies.push_back({seat.last_end, id_, slot.seat});
  --resident_;
  totals.active_cycles += seat.last_end - std::min(active_since_, seat.last_end);
  active_since_ = std::max(active_since_, seat.last_end);
}

void Sm::take_answers() {
  for (const OpenAccess& access : memory_.collect()) {
    WarpSlot& slot = slots_[access.warp];
    totals.last_activity = std::max(totals.last_activity, access.done);
    if (access.op->results == 0) {
      --slot.open_writes;
      slot.writes_done = std::max(slot.writes_done, access.done);
    } else {
      --slot.open_reads;
      slot.reads_done = std::max(slot.reads_done, access.done);
      write_results(slot, timings_[access.op - ops_],
                    wait_until(access.done, Stall::kLongScoreboard));
    }
    if (slot.hold == Hold::kFence) {
      pass_fence_if_ready(slot);
    } else if (slot.hold == Hold::kExit) {
      retire_if_drained(slot);
    } else if (slot.hold == Hold::kOperands) {
      offer(slot);
    }
  }
  memory_.begin_window();
  store_buffer_.clear();
  for (Subcore& subcore : subcores_) subcore.look_again(now_);
}

void Sm::run(Cycle begin, Cycle end, Worker& worker) {
  now_ = begin;
  take_answers();
  for (const Arrival& arrival : arrivals_) start_block(arrival);
  arrivals_.clear();

  worker.context.store_buffer = &store_buffer_;
  try {
    issue_until(end, worker);
  } catch (const exec::Stop& stop) {
    fault = {now_, stop};
  }
}

void Sm::serve_calls(Cycle now, Worker& worker) {
  now_ = now;
  for (const uint32_t index : callers_) {
    WarpSlot& slot = slots_[index];
    const lower::Op& op = ops_[slot.warp->paths.pc()];
    exec::execute(op, exec::enabled_lanes(op, *slot.warp), *slot.warp, worker.context);
    slot.earliest =
        wait_until(slot.idle_since + gpu_.sm.service_call_latency, Stall::kLongScoreboard);
    offer(slot);
  }
  callers_.clear();
}

void Sm::abandon_launch() {
  for (const OpenAccess& access : memory_.collect()) {
    totals.last_activity = std::max(totals.last_activity, access.done);
  }
  memory_.begin_window();
  store_buffer_.clear();
  seats_.clear();
  arrivals_.clear();
  callers_.clear();
  vacancies.clear();
  fault.reset();
  resident_ = 0;
}

Cycle Sm::next_event(Cycle now) const {
  if (memory_.has_requests() || !arrivals_.empty()) return now;
  Cycle next = kNever;
  for (const Subcore& subcore : subcores_) next = std::min(next, subcore.next_event());
  return next;
}

void Sm::add_resident_blocks(std::vector<exec::Block*>& blocks) {
  for (Seat& seat : seats_) {
    if (seat.warps_left > 0) blocks.push_back(&seat.block);
  }
}

}  // namespace warpwise::timing
