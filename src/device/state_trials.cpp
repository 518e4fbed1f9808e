// What a tuner can do with a launch whose turn has come.

#include <utility>

#include "device/cpu_timer.h"
#include "device/state.h"
#include "device/trial.h"

namespace warpwise::device {

class Device::State::LaunchTrials final : public Trials {
 public:
  LaunchTrials(State& state, const Launch& launch) : state_(state), launch_(launch) {}

  const Launch& launch() const override { return launch_; }

  ptx::Module code() const override {
    const Lock lock = state_.queue.lock();
    return module().code();
  }

  std::shared_ptr<const Kernel> build(ptx::Module code) override {
    const Lock lock = state_.queue.lock();
    return std::make_shared<const Kernel>(
        module().build_variant(*launch_.kernel, std::move(code), state_.host.ptxas));
  }

  uint64_t wave_blocks(const Kernel& kernel) const override {
    const spec::Gpu& gpu = state_.options.gpu;
    Kernel as_launched = kernel;
    as_launched.max_dynamic_shared_bytes = launch_.kernel->max_dynamic_shared_bytes;
    const uint64_t wave = device::wave_blocks(as_launched, launch_.grid, gpu);
    return launch_.grid.cooperative && wave < launch_.grid.grid.count() ? 0 : wave;
  }

  Trial run(const Kernel& kernel, const TrialOptions& wanted) override {
    return run(with_code_of(kernel, launch_.grid, state_.options.gpu), wanted);
  }

  PlacedTrial place(const PlacerSetup& setup, const Kernel& kernel,
                    std::optional<TrialOptions> wanted) override {
    // A placer that is linked into the program never sees these.
    if (launch_.in_graph) return {{.left_alone = "the launch is a graph's"}};
    KernelRunner::Job job{launch_};
    job.launch.grid = with_code_of(kernel, launch_.grid, state_.options.gpu);
    const std::vector<Copy> copies = state_.place(job, setup);
    PlacedTrial placed{job.placement.value_or(placer::Record())};
    if (!wanted || job.launch.placed == launch_.placed) return placed;
    for (const Copy& copy : copies)
      wanted->just_copied.push_back({copy.to.address, copy.extent.bytes()});
    placed.trial = run(job.launch.grid, *wanted);
    return placed;
  }

  Trial run(const exec::Launch& grid, const TrialOptions& wanted) {
    const auto show = [&, number = ++count](const TrialProgress& now) {
      state_.observer.progress({launch_.kernel->name, now.blocks_done, grid.grid.count(),
                                now.warp_instructions, number});
    };
    show({});
    Lock lock = state_.queue.lock();
    const TrialDevice device{state_.options, state_.memory, state_.heap,
                             state_.limit(Limit::kHeapBytes)};
    EndedTrial ended = run_trial(std::move(lock), device, grid, wanted, show);
    cycles += ended.trial.spent_cycles;
    cpu_seconds += ended.cpu_seconds;
    return std::move(ended.trial);
  }

  // Of the trials so far.
  uint64_t count = 0;
  uint64_t cycles = 0;
  double cpu_seconds = 0;

 private:
  const Module& module() const {
    return launch_.placed ? *launch_.placed : state_.module(launch_.module);
  }

  State& state_;
  const Launch& launch_;
};

TuningRecord Device::State::tune(Launch& launch) {
  const CpuTimer timer;
  LaunchTrials trials(*this, launch);
  Tuning tuning = host.tuner->tune(trials);
  tuning.record.trials = trials.count;
  tuning.record.trial_cycles = trials.cycles;
  if (tuning.variant) {
    launch.grid = with_code_of(*tuning.variant, std::move(launch.grid), options.gpu);
    launch.kernel = std::move(tuning.variant);
  }
  const Lock lock = queue.lock();
  loading_seconds += timer.seconds() + trials.cpu_seconds;
  return std::move(tuning.record);
}

}  // namespace warpwise::device
