#include "exec/functional.h"

#include <algorithm>
#include <memory>

#include "alu/float_mode.h"
#include "base/zeroed_memory.h"
#include "exec/async/mbarrier.h"
#include "exec/execute.h"
#include "exec/profile.h"

namespace warpwise::exec {
namespace {

using lower::Op;
using lower::OpKind;

// In executed operations.
constexpr uint64_t kWarpQuantum = 2048;
constexpr uint64_t kBlockQuantum = 65536;
constexpr uint64_t kProgressInterval = 1 << 18;

/// There is no clock, but programs read one, and some wait for it.
constexpr uint64_t kCyclesPerOperation = 16;

/// Runs one block to its end before the next begins, so that its state stays in the host's cache.
/// More become resident only when those that are seem to wait for them.
class FunctionalRun {
 public:
  FunctionalRun(const Grid& grid, Perturbation* perturbation)
      : grid_(grid),
        capacity_(std::min(grid.launch.grid.count(), grid.wave_blocks)),
        state_(capacity_ * grid.state_bytes()),
        stacks_(capacity_ * grid.stack_bytes()),
        watch_(grid),
        context_(grid, watch_) {
    context_.perturbation = perturbation;
  }

  LaunchResult run() {
    Stop stop;
    try {
      for (uint64_t wanted = 1; blocks_done_ < grid_.launch.grid.count();) {
        admit(perturbed() || grid_.launch.cooperative ? capacity_ : wanted);
        const uint64_t done_before = blocks_done_;
        run_round();
        const bool waiting = polled_ && blocks_done_ == done_before;
        wanted = waiting ? 2 * resident_.size() : 1;
        supervise();
      }
    } catch (const Stop& thrown) {
      stop = thrown;
    }
    if (perturbed()) context_.perturbation->settle();
    return summarise(grid_, stop, std::array{&context_});
  }

 private:
  bool perturbed() const { return context_.perturbation != nullptr; }

  /// A cluster's blocks start together.
  void admit(uint64_t wanted) {
    const uint32_t together = grid_.launch.cluster_blocks();
    while (resident_.size() < wanted && resident_.size() + together <= capacity_ &&
           started_ < grid_.launch.grid.count()) {
      const auto cluster =
          grid_.launch.cluster ? std::make_shared<Cluster>(together, false) : nullptr;
      for (uint32_t rank = 0; rank < together; ++rank) start_block(cluster);
    }
  }

  void start_block(const std::shared_ptr<Cluster>& cluster) {
    if (idle_.empty()) {
      const size_t index = blocks_.size();
      Block& block = *blocks_.emplace_back(std::make_unique<Block>());
      block.seat.first_warp =
          static_cast<uint32_t>(index / grid_.gpu.sm.count) * grid_.warps_per_block;
      block.seat.state = state_.data() + index * grid_.state_bytes();
      block.seat.stack = stacks_.data() + index * grid_.stack_bytes();
      idle_.push_back(&block);
    }
    Block& block = *resident_.emplace_back(idle_.back());
    idle_.pop_back();
    block.seat.sm = static_cast<uint32_t>(started_ % grid_.gpu.sm.count);
    block.start(grid_, started_++, block.seat, cluster);
  }

  void run_round() {
    polled_ = false;
    if (perturbed()) context_.perturbation->begin_round(resident_);
    for (Block* block : resident_) {
      run_block(*block);
      if (block->finished()) {
        ++blocks_done_;
        idle_.push_back(block);
      }
      report_progress();
    }
    std::erase_if(resident_, [](const Block* block) { return block->finished(); });
  }

  void run_block(Block& block) {
    if (perturbed()) return run_perturbed(block);
    const uint64_t end = operations_ + kBlockQuantum;
    for (bool spinning = false; !block.finished() && !spinning && operations_ < end;) {
      spinning = true;
      for (const unsigned index : SetBits(block.runnable)) {
        const bool spins = run_warp(block.warps[index], kWarpQuantum);
        spinning &= spins;
        polled_ |= spins;
      }
      spinning &= block.woken == 0;
      for (const unsigned index : SetBits(block.woken)) resume_woken(block.warps[index]);
    }
    if (block.suspended != 0) time_out_waits(block);
  }

  void run_perturbed(Block& block) {
    for (const auto [index, quantum] : context_.perturbation->begin_turn(block)) {
      Warp& warp = block.warps[index];
      if (run_warp(warp, quantum)) context_.perturbation->note_spin(warp);
    }
    for (const unsigned index : SetBits(block.woken)) resume_woken(block.warps[index]);
    if (block.suspended != 0) time_out_waits(block);
  }

  /// Lanes stay suspended only while their block has something better to do.
  void time_out_waits(Block& block) {
    for (const unsigned index : SetBits(block.suspended)) {
      time_out(block.warps[index]);
      resume_woken(block.warps[index]);
    }
    slept_ += grid_.gpu.async.wait_timeout;
  }

  /// Until the warp blocks, exits, spins or uses up its quantum. Returns whether it spins.
  bool run_warp(Warp& warp, uint64_t quantum) {
    Paths& paths = warp.paths;
    const Op* const ops = grid_.program.ops.data();
    for (const uint64_t end = operations_ + quantum; paths.active() != 0 && operations_ < end;) {
      if (!run_arithmetic(warp)) continue;
      const Op& op = ops[paths.pc()];
      count_execution(context_.counts[paths.pc()], count_bits(paths.active()));
      context_.cycle = ++operations_ * kCyclesPerOperation + slept_;
      const LaneMask lanes = enabled_lanes(op, warp);
      if (lanes == 0) {
        paths.advance();
        continue;
      }
      if (op.kind == OpKind::kSleep) slept_ += sleep_cycles(op, lanes, warp, grid_);
      const bool pauses = perturbed() && context_.perturbation->prepare(op, warp);
      if (execute(op, lanes, warp, context_)) return true;
      if (pauses) break;
    }
    return false;
  }

  /// The hot loop. Returns false if it ended by meeting another path, not at another kind of
  /// operation.
  bool run_arithmetic(Warp& warp) {
    const uint32_t first = warp.paths.pc();
    const uint32_t stop = warp.paths.rendezvous();
    const LaneMask active = warp.paths.active();
    const unsigned threads = count_bits(active);
    const Op* op = &grid_.program.ops[first];
    Counts* counts = &context_.counts[first];
    uint32_t pc = first;
    for (; op->kind == OpKind::kAlu && pc < stop; ++pc, ++op, ++counts) {
      count_execution(*counts, threads);
      const LaneMask lanes = active & (warp.registers.predicate(op->guard) ^ op->guard_flip);
      if (lanes != 0) op->handler(op->operands.data(), warp.registers, lanes, op->mode);
    }
    operations_ += pc - first;
    warp.paths.skip_to(pc);
    return pc < stop;
  }

  void report_progress() {
    if (operations_ < next_progress_) return;
    next_progress_ = operations_ + kProgressInterval;
    grid_.environment.services.progress(blocks_done_, operations_);
  }

  void supervise() {
    const uint64_t issue_width = std::min<uint64_t>(grid_.launch.grid.count(), grid_.gpu.sm.count) *
                                 std::min(grid_.warps_per_block, grid_.gpu.sm.subcores);
    const uint64_t limit = grid_.environment.max_cycles;
    if (limit != 0 && operations_ / issue_width > limit)
      throw stop_at_cycle_limit(grid_, resident_);

    // A block that a GPU would have started by now may be the one that the others wait for.
    if (!watch_.due(operations_, blocks_done_) || resident_.empty()) return;
    if (watch_.watches_warps() && SpinWatch::all_stuck(resident_)) admit(capacity_);
    // A proof holds only if no thread has a store still to see.
    if (perturbed() && watch_.watches_memory() && !context_.memory_changed) {
      context_.perturbation->settle();
    }
    watch_.review(resident_, std::array{&context_});
  }

  const Grid& grid_;
  uint64_t capacity_;
  ZeroedMemory state_;
  ZeroedMemory stacks_;
  SpinWatch watch_;
  Context context_;

  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Block*> resident_;
  std::vector<Block*> idle_;
  uint64_t started_ = 0;
  uint64_t blocks_done_ = 0;
  uint64_t operations_ = 0;
  uint64_t slept_ = 0;
  uint64_t next_progress_ = 0;
  bool polled_ = false;
};

}  // namespace

LaunchResult run_functional(const spec::Gpu& gpu, const Launch& launch,
                            const Environment& environment, Perturbation* perturbation) {
  const alu::FloatModeGuard float_mode;
  const Grid grid(gpu, launch, environment);
  return FunctionalRun(grid, perturbation).run();
}

}  // namespace warpwise::exec
