#include "exec/functional.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "alu/float_mode.h"
#include "exec/async/mbarrier.h"
#include "exec/execute.h"
#include "exec/monitor.h"
#include "exec/profile.h"
#include "exec/seat_memory.h"
#include "exec/stretches.h"

namespace warpwise::exec {
namespace {

using lower::Op;
using lower::OpKind;

// In executed operations.
constexpr uint64_t kWarpQuantum = 2048;
constexpr uint64_t kBlockQuantum = 65536;
constexpr uint64_t kProgressInterval = 1 << 18;
/// How long a launch polls before it lets other work run: long enough that a contended lock does
/// not look like a wait. Once it has waited, it is likely to again.
constexpr uint64_t kFirstPatience = 1 << 20;
constexpr uint64_t kLaterPatience = 1 << 10;

/// There is no clock, but programs read one, and some wait for it.
constexpr uint64_t kCyclesPerOperation = 16;

/// Runs one block to its end before the next begins, so that its state stays in the host's cache.
/// More become resident only when those that are seem to wait for them.
class FunctionalRun final : public FunctionalLaunch {
 public:
  FunctionalRun(const spec::Gpu& gpu, Launch launch, const Environment& environment,
                Perturbation* perturbation, Monitor* monitor)
      : launch_(std::move(launch)),
        environment_(environment),
        grid_(gpu, launch_, environment_),
        capacity_(std::min(launch_.grid.count(), grid_.wave_blocks)),
        state_(capacity_, grid_.state_bytes()),
        stacks_(capacity_, grid_.stack_bytes()),
        watch_(grid_),
        context_(grid_, watch_),
        stretches_(context_, monitor != nullptr || perturbation != nullptr) {
    context_.perturbation = perturbation;
    grid_.monitor = monitor;
    if (monitor != nullptr) monitor->begin(grid_);
  }

  std::optional<LaunchResult> run(const std::function<bool()>& gives_way) override {
    const alu::FloatModeGuard float_mode;
    Stop stop;
    try {
      while (blocks_done_ < (share_ != nullptr ? share_->blocks : launch_.grid.count())) {
        admit(perturbed() || grid_.launch.cooperative ? capacity_ : wanted_);
        if (share_ != nullptr && (resident_.empty() || share_->pausing)) return std::nullopt;
        const uint64_t done_before = blocks_done_;
        run_round();
        const bool waiting = polled_ && blocks_done_ == done_before;
        wanted_ = waiting ? 2 * resident_.size() : 1;
        const bool stuck = supervise(gives_way);
        if (stuck || (waiting && has_waited_long() && gives_way())) {
          if (perturbed()) context_.perturbation->settle();
          patience_ = kLaterPatience;
          return std::nullopt;
        }
      }
    } catch (const Stop& thrown) {
      stop = thrown;
    }
    return end(stop);
  }

  LaunchResult abort() override {
    return end({Outcome::kAborted, "it was stopped by the failure of a launch in another stream"});
  }

  Standstill standstill() const override { return standstill_; }

 private:
  LaunchResult end(const Stop& stop) {
    if (perturbed()) context_.perturbation->settle();
    if (share_ != nullptr) share_->slept = slept_;
    stretches_.post_counts();
    return summarise(grid_, stop, std::array{&context_});
  }

  bool perturbed() const { return context_.perturbation != nullptr; }

  /// A cluster's blocks start together.
  void admit(uint64_t wanted) {
    const uint32_t together = grid_.launch.cluster_blocks();
    while (resident_.size() < wanted && resident_.size() + together <= capacity_ &&
           started_ < (share_ != nullptr ? share_->released : launch_.grid.count())) {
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
      block.seat.state = state_.of(index);
      block.seat.stack = stacks_.of(index);
      idle_.push_back(&block);
    }
    Block& block = *resident_.emplace_back(idle_.back());
    idle_.pop_back();
    block.seat.sm = static_cast<uint32_t>(started_ % grid_.gpu.sm.count);
    block.start(grid_, started_++, block.seat, cluster);
    if (grid_.monitor != nullptr) grid_.monitor->block_started(block);
  }

  void run_round() {
    polled_ = false;
    if (perturbed()) context_.perturbation->begin_round(resident_);
    for (Block* block : resident_) {
      run_block(*block);
      if (share_ != nullptr) share_->block_ran(*block, 0);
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
        const uint64_t before = operations_;
        const bool spins = run_warp(block.warps[index], kWarpQuantum);
        if (share_ != nullptr) share_->warp_ran(block.warps[index], operations_ - before);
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
      if (!run_warp(warp, quantum)) continue;
      context_.perturbation->note_spin(warp);
      polled_ = true;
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
    return grid_.monitor != nullptr || perturbed() ? run_warp_as<true>(warp, quantum)
                                                   : run_warp_as<false>(warp, quantum);
  }

  /// The hot loop. Each round runs a stretch, then the operation that ends it.
  template <bool kWatched>
  bool run_warp_as(Warp& warp, uint64_t quantum) {
    Paths& paths = warp.paths;
    const Op* const ops = grid_.program.ops.data();
    for (const uint64_t end = operations_ + quantum; paths.active() != 0 && operations_ < end;) {
      const uint32_t first = paths.pc();
      const bool traced = kWatched && warp.traced;
      const uint32_t pc = traced ? first : stretches_.run(warp, end - operations_);
      const bool meets_others = !traced && pc >= paths.rendezvous();
      const uint32_t next = meets_others ? pc : pc + 1;
      stretches_.count(first, next, count_bits(paths.active()));
      operations_ += next - first;
      if (!traced) paths.skip_to(pc);
      if (meets_others) continue;

      const Op& op = ops[pc];
      LaneMask lanes = enabled_lanes(op, warp);
      if (kWatched && grid_.monitor != nullptr) lanes = grid_.monitor->before(op, lanes, warp);
      if (lanes == 0) {
        paths.advance();
        continue;
      }
      if (!kWatched && op.kind == OpKind::kBranch) {
        paths.branch(lanes, op.target);
        continue;
      }
      context_.cycle = operations_ * kCyclesPerOperation + slept_;
      if (op.kind == OpKind::kSleep) slept_ += sleep_cycles(op, lanes, warp, grid_);
      const bool pauses = kWatched && perturbed() && context_.perturbation->prepare(op, warp);
      if (execute(op, lanes, warp, context_)) return true;
      if (pauses) break;
    }
    return false;
  }

  void report_progress() {
    if (operations_ < next_progress_) return;
    next_progress_ = operations_ + kProgressInterval;
    grid_.environment.services.progress(blocks_done_, operations_);
  }

  /// Whether it has polled memory, and not only the clock, for as long as its patience lasts.
  bool has_waited_long() {
    if (!watch_.has_waited(patience_)) return false;
    stretches_.post_counts();
    return watch_.has_polled_again(std::array{&context_});
  }

  /// Returns whether the launch is proven stuck, and gives way.
  bool supervise(const std::function<bool()>& gives_way) {
    const uint64_t issue_width = std::min<uint64_t>(grid_.launch.grid.count(), grid_.gpu.sm.count) *
                                 std::min(grid_.warps_per_block, grid_.gpu.sm.subcores);
    const uint64_t limit = grid_.environment.max_cycles;
    if (limit != 0 && operations_ / issue_width > limit)
      throw stop_at_cycle_limit(grid_, resident_);

    // A block that a GPU would have started by now may be the one that the others wait for.
    if (!watch_.due(operations_, blocks_done_) || resident_.empty()) return false;
    if (watch_.watches_warps() && SpinWatch::all_stuck(resident_)) admit(capacity_);
    // A proof holds only if no thread has a store still to see.
    if (perturbed() && watch_.watches_memory() && !context_.memory_changed) {
      context_.perturbation->settle();
    }
    stretches_.post_counts();
    try {
      watch_.review(resident_, std::array{&context_});
    } catch (const Stop&) {
      if (!gives_way()) throw;
      ++standstill_.proofs;
      return true;
    }
    standstill_ = {standstill_.setbacks + 1, 0};
    return false;
  }

  const Launch launch_;
  const Environment environment_;
  Share* const share_ = environment_.share;
  Grid grid_;
  uint64_t capacity_;
  SeatMemory state_;
  SeatMemory stacks_;
  SpinWatch watch_;
  Context context_;
  Stretches stretches_;

  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Block*> resident_;
  std::vector<Block*> idle_;
  uint64_t started_ = 0;
  uint64_t blocks_done_ = 0;
  uint64_t operations_ = 0;
  uint64_t slept_ = 0;
  uint64_t next_progress_ = 0;
  uint64_t wanted_ = 1;  // Resident blocks.
  bool polled_ = false;

  uint64_t patience_ = kFirstPatience;
  Standstill standstill_;
};

}  // namespace

std::unique_ptr<FunctionalLaunch> start_functional(const spec::Gpu& gpu, const Launch& launch,
                                                   const Environment& environment,
                                                   Perturbation* perturbation, Monitor* monitor) {
  const alu::FloatModeGuard float_mode;
  return std::make_unique<FunctionalRun>(gpu, launch, environment, perturbation, monitor);
}

LaunchResult run_functional(const spec::Gpu& gpu, const Launch& launch,
                            const Environment& environment, Perturbation* perturbation) {
  const auto alone = start_functional(gpu, launch, environment, perturbation);
  std::optional<LaunchResult> result;
  while (!result) result = alone->run([] { return false; });
  return std::move(*result);
}

}  // namespace warpwise::exec
