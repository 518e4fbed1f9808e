#include "check/checker.h"

#include <algorithm>

#include "check/accesses.h"
#include "check/barriers.h"
#include "exec/stop.h"

namespace warpwise::check {
namespace {

using lower::CopyGroup;
using lower::Fence;
using lower::Mbarrier;
using lower::Op;
using lower::OpKind;

/// The checks of one grid.
struct Checks {
  Checks(const exec::Grid& launched, const Ledger& ledger)
      : grid(launched),
        reporter(grid, ledger),
        bounds(grid, ledger, reporter),
        races(grid, ordering, reporter),
        values(grid, reporter),
        barriers(grid, reporter),
        accesses(grid, blocks, bounds, ordering, races, values) {}

  const exec::Grid& grid;
  BlockStates blocks;
  Ordering ordering;
  Reporter reporter;
  Bounds bounds;
  Races races;
  UndefinedValues values;
  Barriers barriers;
  Accesses accesses;
};

/// Tells each check what it needs to know of each event.
class LaunchChecker final : public Checker {
 public:
  explicit LaunchChecker(const Ledger& ledger) : ledger_(ledger) {}

  std::vector<Finding> take_findings() override {
    return checks_ ? checks_->reporter.take() : std::vector<Finding>{};
  }

  void begin(const exec::Grid& grid) override { checks_ = std::make_unique<Checks>(grid, ledger_); }

  void block_started(exec::Block& block) override {
    const exec::Grid& grid = checks_->grid;
    const uint32_t warps = grid.warps_per_block;
    BlockState& state = checks_->blocks[&block];
    const BlockClock* const first =
        block.rank != 0 ? &checks_->blocks.at(block.cluster->blocks[0]).clock : nullptr;
    checks_->ordering.start(state.clock, started_++ * warps, warps, first, live_warps_ == 0);
    live_warps_ += warps;
    state.block = &block;
    // Otherwise the clock alone makes all of it too old to matter.
    if (grid.launch.cluster || had_async_) state.history.clear();
    state.deferred.clear();
    state.written.reset(grid.shared_bytes + 1, false);
    state.written.set(0, grid.gpu.shared.reserved_bytes_per_block);
    if (!state.copied.empty()) state.copied = {};
    state.registers.resize(warps);
    for (UndefinedBits& each : state.registers) {
      if (std::exchange(each.slots, 0) != 0) std::ranges::fill(each.lanes, 0);
    }
    state.last_writes.assign(warps, {});
    state.departures.clear();
  }

  LaneMask before(const Op& op, LaneMask lanes, exec::Warp& warp) override {
    const Step step = step_of(op, warp);
    UndefinedValues& values = checks_->values;
    if (warp.traced) {
      if (op.kind == OpKind::kAlu) {
        values.compute(step, lanes);
        return lanes;
      }
      values.check_uses(step, lanes);
      if (op.kind != OpKind::kCollective) values.define_results(step, op, lanes);
    }
    if (lanes == 0) return 0;
    switch (op.kind) {
      case OpKind::kLoad:
      case OpKind::kStore:
      case OpKind::kAtomic: return access(step, lanes);
      case OpKind::kCopy: had_async_ = true; return checks_->accesses.small_copy(step, lanes);
      default: synchronise(step, lanes); return lanes;
    }
  }

  void barrier_reached(exec::Warp& warp, uint32_t id) override {
    BlockState& state = state_of(*warp.block);
    checks_->barriers.check_arrival(state, warp, id);
    const Op& op = checks_->grid.program.ops[warp.paths.blocked()[0].pc];
    if (op.mode_as<lower::Barrier>() != lower::Barrier::kArrive) return;
    checks_->ordering.meet(state.clock.warps[warp.index], kAllLanes, true);
    checks_->ordering.arrive(state.clock.warps[warp.index], id);
  }

  void barrier_opens(exec::Block& block, uint32_t id) override {
    BlockState& state = state_of(block);
    checks_->barriers.check_opening(state, id);
    const exec::WarpMask waiting = block.barriers[id].waiting;
    const bool whole = waiting == block.live;
    checks_->ordering.open(state.clock, id, waiting, whole);
    if (whole) state.deferred.clear();
  }

  void lanes_meet(uint32_t pc, LaneMask lanes, LaneMask present, exec::Warp& warp) override {
    const lower::Program& program = checks_->grid.program;
    BlockState& state = state_of(*warp.block);
    Step step{program.ops[pc], warp, state, state.clock.warps[warp.index], pc};
    if (present != kAllLanes) {
      for (const exec::Path& path : warp.paths.blocked()) {
        if (path.pc == pc) step.blamed = exec::reported_op(program, warp.paths, path);
      }
      if (warp.paths.active() == lanes) step.blamed = blamed_op(warp, program);
      checks_->barriers.check_meeting(step, pc, lanes, present);
    }
    const auto* const masks = warp.registers.lanes<uint32_t>(step.op.source(0));
    if (warp.traced || present != warp.paths.live() || masks[lowest_bit(lanes)] != kAllLanes) {
      checks_->values.exchange(step, lanes, present);
    }
    while (lanes != 0) {
      const unsigned first = lowest_bit(lanes);
      const LaneMask group = (masks[first] & present) | lane_bit(first);
      checks_->ordering.meet(step.clock, group, group == warp.paths.live());
      lanes &= ~group;
    }
  }

  void block_stuck(exec::Block& block) override {
    checks_->barriers.explain_deadlock(state_of(block));
  }

  void mbarrier_changed(exec::Block& block, uint32_t offset, bool phase_ended) override {
    BlockState& state = state_of(block);
    state.written.set(offset, sizeof(uint64_t));
    checks_->ordering.change_mbarrier(state.word(offset), phase_ended);
  }

  void mbarrier_passed(exec::Warp& warp, LaneMask lanes, uint32_t offset) override {
    BlockState& state = state_of(*warp.block);
    checks_->ordering.pass_mbarrier(state.word(offset), state.clock.warps[warp.index], lanes);
  }

  void bulk_copy_starts(const exec::BulkCopy& copy, unsigned lane, exec::Warp& warp) override {
    had_async_ = true;
    checks_->accesses.bulk_copy(running_step(warp), copy, lane);
  }

  void peer_copy_starts(uint32_t from, exec::Block& receiver, uint32_t to, uint32_t bytes,
                        unsigned lane, exec::Warp& warp) override {
    checks_->accesses.peer_copy(running_step(warp), lane, from, receiver, to, bytes);
  }

  void product_reads(uint32_t offset, const exec::Warp& warp) override {
    const Step step = running_step(warp.block->warps[warp.index]);
    if (product_ == 0) {
      had_async_ = true;
      BlockClock& block = step.block.clock;
      checks_->ordering.meet_warps(block, warpgroup_of(warp));
      product_ = checks_->ordering.begin_async(step.clock);
      for (const unsigned index : SetBits(warpgroup_of(warp))) {
        Ordering::add_pending(block.warps[index], kAllLanes, product_, Group::kProduct);
      }
    }
    checks_->accesses.product_read(step, offset, product_);
  }

 private:
  BlockState& state_of(const exec::Block& block) {
    if (recent_ == nullptr || recent_->block != &block) recent_ = &checks_->blocks.at(&block);
    return *recent_;
  }

  Step step_of(const Op& op, exec::Warp& warp) {
    BlockState& state = state_of(*warp.block);
    return {op, warp, state, state.clock.warps[warp.index], blamed_op(warp, checks_->grid.program)};
  }

  Step running_step(exec::Warp& warp) {
    return step_of(checks_->grid.program.ops[warp.paths.pc()], warp);
  }

  /// A read that is left out gives zero.
  LaneMask access(const Step& step, LaneMask lanes) {
    const Op& op = step.op;
    const LaneMask good = checks_->accesses.access(step, lanes);
    if (op.kind != OpKind::kLoad && op.access.space != ptx::Space::kLocal) {
      checks_->barriers.note_write(step, lanes);
    }
    for (const unsigned lane : SetBits(lanes & ~good)) {
      const RegisterFile file(checks_->grid.program.register_layout,
                              step.warp.registers.lanes<std::byte>(0));
      for (unsigned index = 0; index < op.results; ++index) file.set(op.operands[index], lane, 0);
    }
    return good;
  }

  void synchronise(const Step& step, LaneMask lanes) {
    Ordering& ordering = checks_->ordering;
    const Op& op = step.op;
    switch (op.kind) {
      case OpKind::kFence: return fence(step, lanes);
      case OpKind::kCollective: return checks_->barriers.check_mask(step, lanes);
      case OpKind::kCopyGroup: return use_group(step, lanes);
      case OpKind::kMbarrier: return offer_to_mbarrier(step, lanes);
      case OpKind::kMatrixMove: return move_matrices(step, lanes);
      case OpKind::kGroupProduct: product_ = 0; return;
      case OpKind::kClusterBarrier:
        if (op.mode_as<lower::ClusterBarrier>() == lower::ClusterBarrier::kWait) return;
        return ordering.arrive_in_cluster(step.clock, lanes);
      case OpKind::kExit:
        checks_->barriers.note_exit(step, lanes);
        if (step.warp.block->cluster && (lanes & ~step.warp.cluster_arrived) != 0) {
          ordering.arrive_in_cluster(step.clock, lanes & ~step.warp.cluster_arrived);
        }
        live_warps_ -= lanes == step.warp.paths.live() ? 1 : 0;
        return;
      default: return;
    }
  }

  /// A strong read acquires by itself, so only the releasing half of a fence matters.
  void fence(const Step& step, LaneMask lanes) {
    const lower::Access& orders = step.op.access;
    switch (step.op.mode_as<Fence>()) {
      case Fence::kBlock:
        if (!orders.acquires) checks_->ordering.fence(step.clock, lanes, orders.releases);
        return;
      case Fence::kDevice:
        if (orders.releases) checks_->ordering.fence(step.clock, lanes, true);
        return;
      case Fence::kCluster:
        if (orders.acquires && (&step.op)[-1].kind == OpKind::kClusterBarrier) {
          checks_->ordering.pass_in_cluster(step.clock, lanes);
        }
        return;
      default: return;
    }
  }

  void use_group(const Step& step, LaneMask lanes) {
    Ordering& ordering = checks_->ordering;
    const auto wait = [&](Group group) { ordering.wait(step.clock, lanes, group, step.op.target); };
    switch (step.op.mode_as<CopyGroup>()) {
      case CopyGroup::kCommit: return Ordering::commit(step.clock, lanes, Group::kCopy);
      case CopyGroup::kWait: return wait(Group::kCopy);
      case CopyGroup::kBulkCommit:
        Ordering::commit(step.clock, lanes, Group::kBulkRead);
        return Ordering::commit(step.clock, lanes, Group::kBulkWrite);
      case CopyGroup::kBulkWait: wait(Group::kBulkWrite); [[fallthrough]];
      case CopyGroup::kBulkWaitRead: return wait(Group::kBulkRead);
      case CopyGroup::kProductCommit: return Ordering::commit(step.clock, lanes, Group::kProduct);
      case CopyGroup::kProductWait:
        ordering.meet(step.clock, lanes, lanes == step.warp.paths.live());
        return wait(Group::kProduct);
    }
  }

  void offer_to_mbarrier(const Step& step, LaneMask lanes) {
    Ordering& ordering = checks_->ordering;
    switch (step.op.mode_as<Mbarrier>()) {
      case Mbarrier::kArrive:
      case Mbarrier::kComplete: return ordering.offer_own(step.clock, lanes);
      case Mbarrier::kArriveAfterCopies: return ordering.offer_copies(step.clock);
      default: return ordering.offer_nothing();
    }
  }

  /// The warp moves them as one, whichever lane names a row.
  void move_matrices(const Step& step, LaneMask lanes) {
    if (lanes != kAllLanes ||
        step.op.mode_as<lower::MatrixMove>() == lower::MatrixMove::kTranspose) {
      return;
    }
    checks_->ordering.meet(step.clock, kAllLanes, true);
    const unsigned rows = step.op.access.elements * lower::kTileLines;
    checks_->accesses.access(step, kAllLanes >> (kWarpSize - rows));
    checks_->ordering.meet(step.clock, kAllLanes, true);
  }

  const Ledger& ledger_;
  std::unique_ptr<Checks> checks_;
  BlockState* recent_ = nullptr;
  uint32_t started_ = 0;
  uint64_t live_warps_ = 0;
  Segment product_ = 0;  // Of the current wgmma, once it has begun to read.
  bool had_async_ = false;
};

}  // namespace

std::unique_ptr<Checker> make_checker(const Ledger& ledger) {
  return std::make_unique<LaunchChecker>(ledger);
}

}  // namespace warpwise::check
