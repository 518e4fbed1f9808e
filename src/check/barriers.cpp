#include "check/barriers.h"

#include <algorithm>

#include "base/error.h"
#include "exec/stop.h"

namespace warpwise::check {
namespace {

using lower::OpKind;

bool is_meeting(const lower::Op& op) {
  return op.kind == OpKind::kBarrier || op.kind == OpKind::kCollective;
}

/// Within the operation's own function.
std::vector<bool> reachable_from(const lower::Program& program, uint32_t start) {
  const auto always = [&](const lower::Op& op) { return (op.guard & alu::kConstantBit) != 0; };
  std::vector<bool> reached(program.ops.size());
  std::vector<uint32_t> open = {start};
  const auto add = [&](uint32_t pc) {
    if (pc >= reached.size() || reached[pc]) return;
    reached[pc] = true;
    open.push_back(pc);
  };
  while (!open.empty()) {
    const uint32_t pc = open.back();
    open.pop_back();
    const lower::Op& op = program.ops[pc];
    const bool jumps = op.kind == OpKind::kBranch || op.kind == OpKind::kLoopBack;
    if (jumps) add(op.target);
    if (op.kind == OpKind::kSwitch) {
      for (const lower::Target& target : program.target_tables[op.target]) add(target.op);
    }
    const bool leaves = jumps || op.kind == OpKind::kSwitch || op.kind == OpKind::kExit ||
                        op.kind == OpKind::kReturn || op.kind == OpKind::kTrap;
    if (!leaves || !always(op)) add(pc + 1);
  }
  return reached;
}

}  // namespace

Barriers::Barriers(const exec::Grid& grid, Reporter& reporter)
    : grid_(grid),
      reporter_(reporter),
      synchronises_(std::ranges::any_of(grid.program.ops, is_meeting)) {}

bool Barriers::reaches(uint32_t from, uint32_t to) {
  std::vector<bool>& reached = reachable_[from];
  if (reached.empty()) reached = reachable_from(grid_.program, from);
  return reached[to];
}

bool Barriers::lies_behind(uint32_t op, uint32_t barrier) {
  return reaches(barrier, op) && !reaches(op, barrier);
}

void Barriers::note_write(const Step& step, LaneMask lanes) const {
  if (!synchronises_) return;
  exec::LaneWords& last = step.block.last_writes[step.warp.index];
  if (lanes == kAllLanes) return last.fill(step.warp.paths.pc());
  for (const unsigned lane : SetBits(lanes)) last[lane] = step.warp.paths.pc();
}

void Barriers::note_exit(const Step& step, LaneMask lanes) const {
  if (!synchronises_) return;
  const exec::LaneWords& last = step.block.last_writes[step.warp.index];
  while (lanes != 0) {
    const uint32_t op = last[lowest_bit(lanes)];
    const LaneMask alike = grid_.kernels.lanes_equal(last.data(), op) & lanes;
    if (op != 0) step.block.departures.push_back({op, step.clock.id, alike});
    lanes &= ~alike;
  }
}

void Barriers::check_mask(const Step& step, LaneMask lanes) {
  const auto* const masks = step.warp.registers.lanes<uint32_t>(step.op.source(0));
  if ((step.op.source(0) & alu::kConstantBit) != 0 && (lanes & ~masks[0]) == 0) return;
  for (const unsigned lane : SetBits(lanes)) {
    if ((masks[lane] & lane_bit(lane)) != 0 || reporter_.repeats(Kind::kBarrier, step.blamed)) {
      continue;
    }
    reporter_.add(Kind::kBarrier, step.actor(lane),
                  text("is lane {}, and its mask {:#010x} leaves it out. Each lane that comes must "
                       "be in the mask",
                       lane, masks[lane]));
  }
}

void Barriers::check_meeting(const Step& step, uint32_t pc, LaneMask lanes, LaneMask present) {
  const unsigned lane = lowest_bit(lanes);
  const LaneMask mask = step.warp.registers.lanes<uint32_t>(step.op.source(0))[lane];
  if ((mask & ~present) == 0) return;
  for (const Departure& departure : step.block.departures) {
    const LaneMask missed = departure.warp == step.clock.id ? departure.lanes & mask : 0;
    if (missed == 0 || !lies_behind(departure.op, pc)) continue;
    if (reporter_.repeats(Kind::kBarrier, step.blamed)) return;
    const Actor other{departure.op, departure.warp, lowest_bit(missed)};
    return reporter_.add(
        Kind::kBarrier, step.actor(lane),
        text("has the mask {:#010x}, and lanes {:#010x} of that never come: {} "
             "has gone round it. Make the mask with __ballot_sync before the branch",
             mask, missed, reporter_.name(other)),
        {}, other);
  }
}

Actor Barriers::actor_of(const BlockState& block, const exec::Warp& warp,
                         const exec::Path& path) const {
  return {path.frame == 0 ? path.pc : exec::reported_op(grid_.program, warp.paths, path),
          block.clock.first_warp + warp.index, lowest_bit(path.lanes)};
}

uint32_t Barriers::threads_of(const exec::Warp& warp, const exec::Path& path) const {
  const lower::Op& op = grid_.program.ops[path.pc];
  return warp.registers.lanes<uint32_t>(op.source(1))[lowest_bit(path.lanes)];
}

void Barriers::check_arrival(BlockState& block, const exec::Warp& warp, uint32_t id) {
  const exec::Path& first = warp.paths.blocked()[0];
  const Actor actor = actor_of(block, warp, first);
  for (const exec::Path& path : warp.paths.blocked()) {
    if (path.pc == first.pc || !grid_.program.ops[path.pc].access.aligned) continue;
    const Actor other = actor_of(block, warp, path);
    if (reporter_.repeats(Kind::kBarrier, actor.op, other.op)) continue;
    reporter_.add(Kind::kBarrier, actor,
                  text("waits at one barrier while {}, of the same warp, waits at another. Take "
                       "__syncthreads() out of the branch",
                       reporter_.name(other)),
                  {}, other);
  }

  const exec::NamedBarrier& barrier = warp.block->barriers[id];
  const uint32_t all = grid_.warps_per_block * kWarpSize;
  const uint32_t threads = threads_of(warp, first) != 0 ? threads_of(warp, first) : all;
  const uint32_t expected = barrier.expected != 0 ? barrier.expected : all;
  const Actor& other = block.first_arrivals[id];
  if (barrier.arrived == 0) {
    block.first_arrivals[id] = actor;
  } else if (threads != expected && !reporter_.repeats(Kind::kBarrier, actor.op, other.op)) {
    reporter_.add(Kind::kBarrier, actor,
                  text("comes to barrier {} for {} threads, where {} waits for {}. All must give "
                       "the same count",
                       id, threads, reporter_.name(other), expected),
                  {}, other);
  }
}

void Barriers::check_opening(BlockState& block, uint32_t id) {
  const exec::NamedBarrier& barrier = block.block->barriers[id];
  if (barrier.waiting == 0 || block.departures.empty()) return;
  if (barrier.expected != 0 && barrier.arrived >= barrier.expected) return;
  const exec::Warp& warp = block.block->warps[lowest_bit(barrier.waiting)];
  const exec::Path& path = warp.paths.blocked()[0];
  for (const Departure& departure : block.departures) {
    if (!lies_behind(departure.op, path.pc)) continue;
    const Actor actor = actor_of(block, warp, path);
    if (reporter_.repeats(Kind::kBarrier, actor.op)) return;
    const Actor other{departure.op, departure.warp, lowest_bit(departure.lanes)};
    return reporter_.add(Kind::kBarrier, actor,
                         text("waits at a barrier that {} has gone round. Every thread of the "
                              "block must come to it, so take it out of the branch",
                              reporter_.name(other)),
                         {}, other);
  }
}

void Barriers::explain_deadlock(const BlockState& block) {
  std::vector<Actor> waiting;
  for (const exec::Warp& warp : block.block->warps) {
    for (const exec::Path& path : warp.paths.blocked()) {
      if (is_meeting(grid_.program.ops[path.pc])) waiting.push_back(actor_of(block, warp, path));
    }
  }
  if (waiting.empty() || reporter_.repeats(Kind::kBarrier, waiting[0].op)) return;
  const auto other =
      std::ranges::find_if(waiting, [&](const Actor& each) { return each.op != waiting[0].op; });
  if (other == waiting.end()) {
    return reporter_.add(Kind::kBarrier, waiting[0],
                         "waits for threads that never come. Check its count or its mask");
  }
  reporter_.add(Kind::kBarrier, waiting[0],
                text("waits for threads that never come, while {} waits too. Check their counts "
                     "and masks",
                     reporter_.name(*other)),
                {}, *other);
}

}  // namespace warpwise::check
