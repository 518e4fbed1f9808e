#include "exec/synchronize.h"

#include <algorithm>

#include "base/error.h"
#include "exec/cluster/barrier.h"
#include "exec/collectives.h"
#include "exec/monitor.h"
#include "exec/stop.h"

namespace warpwise::exec {
namespace {

using lower::Barrier;
using lower::Op;
using lower::OpKind;

uint32_t word_source(const Op& op, unsigned index, const Warp& warp, LaneMask lanes) {
  return warp.registers.lanes<uint32_t>(op.source(index))[lowest_bit(lanes)];
}

void release(Warp& warp, const NamedBarrier& barrier, const Grid& grid) {
  for (const Path& path : warp.paths.blocked()) {
    const Op& op = grid.program.ops[path.pc];
    if (op.results == 0) continue;
    if (op.mode_as<Barrier>() == Barrier::kCount) {
      auto* const counts = warp.registers.lanes<uint32_t>(op.operands[0]);
      for (const unsigned lane : SetBits(path.lanes)) counts[lane] = barrier.votes;
    } else {
      const bool holds = op.mode_as<Barrier>() == Barrier::kAll ? barrier.votes == barrier.voters
                                                                : barrier.votes > 0;
      warp.registers.write_predicate(op.operands[0], holds ? kAllLanes : 0, path.lanes);
    }
  }
  warp.paths.unblock(kAllLanes);
  warp.spin.moved_on = true;
}

/// Warps that have exited are not waited for.
void open_if_complete(Block& block, NamedBarrier& barrier, const Grid& grid) {
  const bool all_here = barrier.waiting == block.live;
  const bool some_exited = count_bits(block.live) < block.warps.size();
  const bool complete = barrier.expected == 0
                            ? barrier.arrived >= count_bits(block.live) * kWarpSize
                            : barrier.arrived >= barrier.expected || (all_here && some_exited);
  if (!complete) return;
  if (grid.monitor != nullptr) {
    grid.monitor->barrier_opens(block, static_cast<uint32_t>(&barrier - block.barriers.data()));
  }
  for (const unsigned index : SetBits(barrier.waiting)) release(block.warps[index], barrier, grid);
  block.runnable |= barrier.waiting;
  block.released |= barrier.waiting;
  barrier = {};
}

/// A warp arrives once all of its threads are at the same barrier, on whatever paths.
void count_arrival(Warp& warp, const Grid& grid) {
  const Path& first = warp.paths.blocked()[0];
  const Op& first_op = grid.program.ops[first.pc];
  uint32_t votes = 0;
  for (const Path& path : warp.paths.blocked()) {
    const Op& op = grid.program.ops[path.pc];
    if (op.kind != OpKind::kBarrier ||
        word_source(op, 0, warp, path.lanes) != word_source(first_op, 0, warp, first.lanes)) {
      return;
    }
    votes += count_bits(warp.registers.predicate(op.source(2)) & path.lanes);
  }

  Block& block = *warp.block;
  const uint32_t id = word_source(first_op, 0, warp, first.lanes);
  if (grid.monitor != nullptr) grid.monitor->barrier_reached(warp, id);
  NamedBarrier& barrier = block.barriers[id];
  barrier.expected = word_source(first_op, 1, warp, first.lanes);
  barrier.arrived += kWarpSize;
  barrier.votes += votes;
  barrier.voters += count_bits(warp.paths.live());
  if (first_op.mode_as<Barrier>() == Barrier::kArrive) {
    warp.paths.unblock(kAllLanes);
    block.runnable |= warp.bit();
  } else {
    barrier.waiting |= warp.bit();
  }
  open_if_complete(block, barrier, grid);
}

/// Serves the warps in setmaxnreg from the block's pool, as far as that goes.
void grant_registers(Block& block, const Grid& grid) {
  for (WarpMask asking = block.resizing; asking != 0;) {
    Warp& warp = block.warps[lowest_bit(asking)];
    asking &= ~warp.bit();
    const uint32_t wanted = grid.program.ops[warp.paths.blocked()[0].pc].target;
    const uint32_t within_reach = warp.owned_registers + block.spare_registers;
    if (wanted > within_reach) continue;
    block.spare_registers = within_reach - wanted;
    warp.owned_registers = wanted;
    warp.paths.unblock(kAllLanes);
    warp.spin.moved_on = true;
    block.runnable |= warp.bit();
    block.released |= warp.bit();
    asking = block.resizing &= ~warp.bit();
  }
}

bool all_set_registers(const Warp& warp, const Grid& grid) {
  return std::ranges::all_of(warp.paths.blocked(), [&](const Path& path) {
    return grid.program.ops[path.pc].kind == OpKind::kSetRegisters;
  });
}

bool gathers_for_matrices(const Warp& warp, const Grid& grid) {
  return !warp.paths.blocked().empty() && (warp.block->multiplying & warp.bit()) == 0 &&
         grid.program.ops[warp.paths.blocked()[0].pc].uses_matrices();
}

[[gnu::noinline]] void note_standstill(Block& block, const Grid& grid) {
  if (block.cluster && waits_in_cluster(block)) return check_cluster_can_run(*block.cluster, grid);
  if (grid.monitor != nullptr) grid.monitor->block_stuck(block);
  throw stop_with_warps(Outcome::kDeadlock,
                        "deadlock: every thread of a block waits for another that cannot come",
                        grid, std::array{&block});
}

void check_can_run(Block& block, const Grid& grid) {
  if (block.runnable == 0 && block.suspended == 0) note_standstill(block, grid);
}

/// After lanes have blocked or exited: completes whatever was waiting for them.
void settle(Warp& warp, const Grid& grid) {
  if (!warp.paths.blocked().empty()) complete_collectives(warp, grid);
  if (gathers_for_matrices(warp, grid)) warp.paths.retry_if_gathered();
  if (warp.paths.active() == 0) warp.paths.unpark_earliest();
  if (warp.paths.active() != 0) return;

  Block& block = *warp.block;
  block.runnable &= ~warp.bit();
  if (warp.paths.live() != 0 && all_set_registers(warp, grid)) {
    block.resizing |= warp.bit();
    grant_registers(block, grid);
  } else if (warp.paths.live() != 0) {
    count_arrival(warp, grid);
  } else {
    block.live &= ~warp.bit();
    block.spare_registers += warp.owned_registers;
    grant_registers(block, grid);
    if (block.live == 0 && block.cluster) check_cluster_can_run(*block.cluster, grid);
    if ((block.live & ~block.runnable) == 0) return;
    for (NamedBarrier& barrier : block.barriers) {
      if (barrier.waiting != 0) open_if_complete(block, barrier, grid);
    }
  }
  check_can_run(block, grid);
}

}  // namespace

void arrive_at_barrier(LaneMask lanes, Warp& warp, const Grid& grid) {
  const Op& op = grid.program.ops[warp.paths.pc()];
  const uint32_t id = word_source(op, 0, warp, lanes);
  const uint32_t threads = word_source(op, 1, warp, lanes);
  if (id >= Block::kBarriers || threads % kWarpSize != 0) {
    stop_thread(
        Outcome::kIllegalInstruction, grid, warp, lowest_bit(lanes),
        text("uses barrier {} for {} threads; barriers go from 0 to {} and count whole warps", id,
             threads, Block::kBarriers - 1));
  }
  warp.paths.block(lanes);
  if (lanes != warp.paths.live()) return settle(warp, grid);
  // With the whole warp here, no lane waits for anything else.
  warp.block->runnable &= ~warp.bit();
  count_arrival(warp, grid);
  check_can_run(*warp.block, grid);
}

void arrive_at_collective(const Op& op, LaneMask lanes, Warp& warp, const Grid& grid) {
  if (try_collective(op, lanes, warp, grid)) return warp.paths.advance();
  warp.paths.block(lanes);
  settle(warp, grid);
}

void use_cluster_barrier(const Op& op, LaneMask lanes, Warp& warp, const Grid& grid) {
  if (op.mode_as<lower::ClusterBarrier>() == lower::ClusterBarrier::kArrive) {
    arrive_in_cluster(lanes, warp, grid);
    return warp.paths.advance();
  }
  const LaneMask early = wait_in_cluster(lanes, warp);
  if (early == 0) return warp.paths.advance();
  warp.paths.block(early);
  settle(warp, grid);
}

void wait_to_reconverge(const Op& op, Warp& warp, const Grid& grid) {
  warp.paths.wait(op.target, op.mode);
  settle(warp, grid);
}

void set_registers(const Op& op, LaneMask lanes, Warp& warp, const Grid& grid) {
  const bool increases = op.mode_as<lower::RegisterChange>() == lower::RegisterChange::kIncrease;
  if (increases ? op.target < warp.owned_registers : op.target > warp.owned_registers) {
    stop_thread(Outcome::kIllegalInstruction, grid, warp, lowest_bit(lanes),
                text("uses setmaxnreg.{} to go from {} registers to {}", increases ? "inc" : "dec",
                     warp.owned_registers, op.target));
  }
  warp.paths.block(lanes);
  settle(warp, grid);
}

void suspend_lanes(LaneMask lanes, Warp& warp, const Grid& grid) {
  warp.suspended |= lanes;
  warp.block->suspended |= warp.bit();
  warp.paths.block(lanes);
  settle(warp, grid);
}

void wait_for_matrix_lanes(LaneMask lanes, Warp& warp, const Grid& grid) {
  warp.paths.block(lanes);
  settle(warp, grid);
}

void exit_lanes(LaneMask lanes, Warp& warp, const Grid& grid) {
  warp.paths.exit(lanes);
  if (warp.block->cluster) leave_cluster(warp);
  warp.spin.moved_on = true;
  settle(warp, grid);
}

}  // namespace warpwise::exec
