#include "sampling/split_run.h"

#include <algorithm>
#include <utility>

#include "sampling/guide.h"
#include "timing/engine.h"

namespace warpwise::sampling {
namespace {

/// The model's turn.
constexpr uint64_t kTurnCycles = 512;
/// A side that has done so many operations and ended no block may be waiting for the other. Kernels
/// that are known to are never sampled, but a wait can hide behind a plain load.
constexpr uint64_t kPatience = 1 << 22;
constexpr uint64_t kProofsOfDeadlock = 2;
/// In larger grids no single block matters.
constexpr uint64_t kMostBlocksLogged = 1 << 20;

bool completed(const exec::LaunchResult& result) {
  return result.outcome == exec::Outcome::kCompleted;
}

}  // namespace

/// The other blocks tell of progress.
class ModelServices final : public exec::Services {
 public:
  explicit ModelServices(exec::Services& real) : real_(real) {}

  void print(std::string_view output) override { real_.print(output); }
  void print_assertion(std::string_view message) override { real_.print_assertion(message); }
  uint64_t allocate(uint64_t bytes, uint64_t alignment) override {
    return real_.allocate(bytes, alignment);
  }
  bool release(uint64_t address) override { return real_.release(address); }
  void warn(std::string_view message) override { real_.warn(message); }
  void progress(uint64_t /*blocks_done*/, uint64_t /*warp_instructions*/) override {}
  bool host_can_write() override { return real_.host_can_write(); }

 private:
  exec::Services& real_;
};

class SplitRun::Model {
 public:
  Model(const exec::Grid& grid, L2Shadow& shadow, const Plan& plan)
      : services(grid.environment.services),
        blocks(grid.launch.grid, plan.blocks),
        guide(grid.gpu, shadow, plan.scale),
        engine(scale_model(grid.gpu, plan), 1) {
    engine.guide_l2(guide);
    engine.start(grid.launch,
                 {.memory = grid.environment.memory,
                  .services = services,
                  .max_cycles = grid.environment.max_cycles,
                  .share = &blocks},
                 {.blocks = plan.blocks.size()});
  }

  /// Whether, since the last such answer, it has been proven so or has long ended no block.
  bool seems_stuck() {
    const uint64_t operations = engine.operations();
    const bool ending = std::exchange(ends_seen_, blocks.ended) != blocks.ended;
    const bool impatient = operations - patient_since_ > kPatience;
    if (ending || impatient) patient_since_ = operations;
    const uint64_t proofs = engine.standstill().proofs;
    return std::exchange(proofs_seen_, proofs) < proofs || (impatient && !ending);
  }

  ModelServices services;
  TimedBlocks blocks;
  Guide guide;
  timing::Engine engine;
  uint64_t clock = 0;
  std::optional<timing::Engine::Ended> ended;

 private:
  uint64_t ends_seen_ = 0;
  uint64_t proofs_seen_ = 0;
  uint64_t patient_since_ = 0;
};

SplitRun::SplitRun(const exec::Grid& grid, L2Shadow& shadow, std::optional<Plan> plan)
    : grid_(grid),
      shadow_(shadow),
      plan_(std::move(plan).value_or(Plan())),
      works_(plan_.sms != 0 && grid.launch.grid.count() <= kMostBlocksLogged
                 ? grid.launch.grid.count()
                 : 0),
      blocks_(grid.launch.grid, grid.program.ops.size(), plan_.blocks, works_),
      warmer_(grid, shadow) {
  exec::Environment environment = grid.environment;
  environment.share = &blocks_;
  environment.listener = &warmer_;
  untimed_ = exec::start_functional(grid.gpu, grid.launch, environment, nullptr);
  if (plan_.sms != 0) model_ = std::make_unique<Model>(grid, shadow, plan_);
}

SplitRun::~SplitRun() = default;

bool SplitRun::model_runs() const { return model_ && !model_->ended; }

/// All before the next block that the model will start.
void SplitRun::release_blocks() {
  const uint64_t next =
      model_runs() ? std::max(model_->blocks.started, plan_.seats) + lead_ : UINT64_MAX;
  blocks_.released = next < plan_.blocks.size() ? plan_.blocks[next] - next : blocks_.blocks;
}

/// Returns whether its blocks wait for something that the model cannot do.
bool SplitRun::run_untimed(const std::function<bool()>& gives_way) {
  release_blocks();
  untimed_waits_ = false;
  if (untimed_result_ || blocks_.blocks_done == blocks_.released) return false;
  blocks_.pausing = false;
  blocks_.patience = model_runs() ? kPatience : UINT64_MAX;
  bool waits_for_others = false;
  untimed_result_ = untimed_->run([&] {
    const bool model_helps =
        model_runs() && std::min(model_->engine.standstill().proofs,
                                 untimed_->standstill().proofs) < kProofsOfDeadlock;
    waits_for_others = !model_helps && gives_way();
    return model_helps || waits_for_others;
  });
  untimed_waits_ = !untimed_result_ && blocks_.blocks_done < blocks_.released;
  return waits_for_others;
}

/// Likewise.
bool SplitRun::run_model(const std::function<bool()>& gives_way) {
  Model& model = *model_;
  bool stuck = false;
  do {
    const double timed = real(model.engine.operations());
    model.guide.begin_turn(factor_of(timed, timed + real(blocks_.operations)));
    model.ended = model.engine.advance(UINT64_MAX, model.clock += kTurnCycles);
    stuck = !model.ended && model.seems_stuck();
  } while (untimed_waits_ && !model.ended && !stuck);
  if (!stuck) return false;

  lead_ = std::min<uint64_t>(lead_ + plan_.seats, plan_.blocks.size());
  if (!untimed_result_) return false;
  if (gives_way()) return true;
  // Only a run without a bound reports a deadlock.
  if (model.engine.standstill().proofs != 0) model.ended = model.engine.advance();
  return false;
}

std::optional<exec::LaunchResult> SplitRun::run(const std::function<bool()>& gives_way) {
  while (!untimed_result_ || model_runs()) {
    bool waits = run_untimed(gives_way);
    if (untimed_result_ && !completed(*untimed_result_)) return untimed_result_;
    if (model_runs()) {
      waits |= run_model(gives_way);
      if (model_->ended && !completed(model_->ended->result)) {
        abort();
        return model_->ended->result;
      }
    }
    if (waits) return std::nullopt;
  }
  return untimed_result_;
}

exec::LaunchResult SplitRun::abort() {
  untimed_result_ = untimed_->abort();
  return *untimed_result_;
}

exec::Standstill SplitRun::standstill() const {
  if (!model_runs()) return untimed_->standstill();
  const exec::Standstill timed = model_->engine.standstill();
  if (untimed_result_) return timed;
  const exec::Standstill untimed = untimed_->standstill();
  return {timed.setbacks + untimed.setbacks, std::min(timed.proofs, untimed.proofs)};
}

OpCounts SplitRun::counts() const {
  OpCounts all = blocks_.counts;
  if (!model_ || !model_->ended) return all;
  for (size_t op = 0; op < all.size(); ++op) all[op] += model_->ended->profiles[op].counts;
  return all;
}

Signature SplitRun::signature() const { return {counts(), shadow_}; }

Estimate SplitRun::estimate() {
  const Measurement measured =
      measurement_of(model_->ended.value(), real(plan_.sms) / grid_.gpu.sm.count, plan_.scale);
  return estimate_from_sample({grid_, counts(), shadow_},
                              {plan_, measured, model_->blocks, model_->guide.loads(), works_});
}

}  // namespace warpwise::sampling
