#include "sampling/sampler.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "alu/float_mode.h"
#include "sampling/guide.h"
#include "sampling/history.h"
#include "sampling/obstacle.h"
#include "sampling/probe.h"
#include "sampling/split_run.h"
#include "spec/plugins.h"
#include "timing/flops.h"

namespace warpwise::sampling {
namespace {

/// Of a launch that is timed in full, but whose L2 holds what the shadow does. That may have a line
/// in the wrong partition, which tells most where few accesses decide the time.
double shadow_error(const Measurement& measured) {
  const exec::StallCycles& stalls = measured.timing.stalls;
  const double waiting = factor_of(real(stalls[static_cast<size_t>(exec::Stall::kLongScoreboard)]),
                                   real(std::reduce(stalls.begin(), stalls.end())));
  return 0.02 + 0.06 * waiting;
}

/// For a launch that cannot be probed: each warp goes once through the code.
double least_cost(const exec::Grid& grid) {
  return real(grid.launch.grid.count()) * grid.warps_per_block * real(grid.program.ops.size());
}

Choice in_full(const exec::Launch& launch, std::string_view reason) {
  return {.record = {.timed_blocks = launch.grid.count(), .reason = std::string(reason)}};
}

}  // namespace

struct Sampler::State {
  explicit State(const spec::Gpu& description)
      : gpu(description), shadow(gpu), guide(gpu, shadow, 1) {
    guide.steers = false;
  }

  exec::LaunchResult report(const exec::Grid& grid, const Estimate& estimate,
                            EstimatedLaunch& launch) {
    const Measurement& whole = estimate.whole;
    exec::LaunchResult result = summarise(grid, whole.profiles);
    result.timing = whole.timing;
    launch.record.error = estimate.error;
    launch.activity = {utilisation_of(whole), flops.count(grid.program, whole.profiles, 1)};
    return result;
  }

  const spec::Gpu& gpu;
  L2Shadow shadow;
  Guide guide;  // For launches that are timed in full.
  History history;
  timing::FlopCounter flops;
};

/// A small repeat, which its probe has run.
class Sampler::Repeated final : public EstimatedLaunch {
 public:
  Repeated(State& state, const exec::Grid& grid, const Estimate& estimate) {
    record.method = Method::kRepeat;
    result_ = state.report(grid, estimate, *this);
  }

  std::optional<exec::LaunchResult> run(const std::function<bool()>& /*gives_way*/) override {
    return std::move(result_);
  }
  exec::LaunchResult abort() override { return std::move(result_); }
  exec::Standstill standstill() const override { return {}; }

 private:
  exec::LaunchResult result_;
};

/// A large launch. With no plan, it is expected to repeat its series.
class Sampler::Running final : public EstimatedLaunch {
 public:
  Running(State& state, const exec::Grid& grid, std::optional<Plan> plan,
          std::shared_ptr<Series> series)
      : state_(state),
        launch_(grid.launch),
        environment_(grid.environment),
        grid_(grid.gpu, launch_, environment_),
        run_(grid_, state.shadow, std::move(plan)),
        series_(std::move(series)) {
    record = {.method = run_.timed_blocks() != 0 ? Method::kSample : Method::kRepeat,
              .timed_blocks = run_.timed_blocks()};
  }

  std::optional<exec::LaunchResult> run(const std::function<bool()>& gives_way) override {
    const alu::FloatModeGuard float_mode;
    const std::optional<exec::LaunchResult> ended = run_.run(gives_way);
    if (!ended) return std::nullopt;
    if (ended->outcome != exec::Outcome::kCompleted) return unfinished(*ended);
    return state_.report(grid_, estimate(), *this);
  }

  exec::LaunchResult abort() override { return unfinished(run_.abort()); }
  exec::Standstill standstill() const override { return run_.standstill(); }

 private:
  Estimate estimate() {
    if (record.method == Method::kSample) {
      Estimate estimate = run_.estimate();
      if (series_) series_->add(run_.signature(), estimate);
      return estimate;
    }
    const OpCounts counts = run_.counts();
    if (auto repeated = series_->repeat(run_.signature(), counts)) return std::move(*repeated);
    record.method = Method::kScaled;
    return estimate_from_other({grid_, counts, state_.shadow}, series_->latest());
  }

  /// It has counts, but no timing.
  exec::LaunchResult unfinished(exec::LaunchResult stopped) const {
    timing::OpProfiles profiles;
    for (const exec::Counts& counts : run_.counts()) profiles.push_back({counts});
    exec::LaunchResult result = summarise(grid_, profiles);
    result.outcome = stopped.outcome;
    result.message = std::move(stopped.message);
    result.file = std::move(stopped.file);
    result.line = stopped.line;
    return result;
  }

  State& state_;
  const exec::Launch launch_;
  const exec::Environment environment_;
  const exec::Grid grid_;
  SplitRun run_;
  std::shared_ptr<Series> series_;
};

Sampler::Sampler(const spec::Gpu& gpu) : state_(std::make_unique<State>(gpu)) {}

Sampler::~Sampler() = default;

Choice Sampler::choose(const exec::Launch& launch, const exec::Environment& environment,
                       const Circumstances& circumstances) {
  const alu::FloatModeGuard float_mode;
  State& state = *state_;
  state.shadow.begin_launch();
  state.guide.begin_launch();
  if (const std::string_view obstacle = obstacle_to_sampling(state.gpu, launch);
      !obstacle.empty()) {
    return in_full(launch, obstacle);
  }
  const exec::Grid grid(state.gpu, launch, environment);
  if (circumstances.overlaps && launch.grid.count() < grid.wave_blocks) {
    return in_full(launch, "it may share the GPU with other streams");
  }

  double cost = least_cost(grid);
  std::shared_ptr<Series> series;
  if (circumstances.alone) {
    Probe probe(grid, state.shadow);
    if (probe.verdict != Probe::Verdict::kUnknown) {
      cost = probe.cost;
      series = state.history.series_of(launch, probe.signature);
    }
    if (probe.verdict == Probe::Verdict::kSmall) {
      if (series->is_trusted()) {
        if (const std::optional<Estimate> repeat = series->repeat(probe.signature, probe.counts)) {
          probe.keep(state.shadow);
          state.guide.steers = true;
          return {std::make_unique<Repeated>(state, grid, *repeat)};
        }
      }
      Choice choice = in_full(launch, "it is small");
      choice.series = circumstances.overlaps ? nullptr : series;
      choice.signature = std::make_shared<Signature>(probe.signature);
      return choice;
    }
  }

  std::optional<Plan> plan;
  if (!series || !series->is_trusted()) {
    plan = plan_sample(state.gpu, launch.grid.count(), grid.occupancy.blocks_per_sm, cost);
    if (!plan) {
      Choice choice =
          in_full(launch, cost < kSmallLaunch ? "it is small" : "it has too few blocks or SMs");
      choice.series = circumstances.overlaps ? nullptr : series;
      return choice;
    }
  }
  state.guide.steers = true;
  return {std::make_unique<Running>(state, grid, std::move(plan), std::move(series))};
}

void Sampler::attach(timing::Engine& engine) {
  if (!spec::is_library(state_->gpu.l2.policy)) engine.guide_l2(state_->guide);
}

void Sampler::learn(Choice& choice, const timing::Engine::Ended& ended) {
  Measurement measured = measurement_of(ended);
  if (has_taken_over_l2()) choice.record.error = shadow_error(measured);
  if (!choice.series || ended.result.outcome != exec::Outcome::kCompleted) return;
  const Signature signature =
      choice.signature ? *choice.signature : Signature(measured.counts(), state_->shadow);
  choice.series->add(signature, {std::move(measured), choice.record.error});
}

bool Sampler::has_taken_over_l2() const { return state_->guide.steers; }

void Sampler::pass_through_l2(uint64_t address, uint64_t bytes, bool written) {
  state_->shadow.pass_through(address, bytes, written);
}

void Sampler::flush_l2() { state_->shadow.clear(); }

}  // namespace warpwise::sampling
