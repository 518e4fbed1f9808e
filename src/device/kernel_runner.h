#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "device/internal_buffer.h"
#include "device/l2_trail.h"
#include "device/launch.h"
#include "device/observer.h"
#include "device/options.h"
#include "timing/engine.h"

namespace warpwise::device {

/// With no clock: the longer of issuing every instruction and moving every sector through DRAM.
uint64_t estimate_cycles(const exec::Launch& launch, const exec::Counts& counts,
                         const spec::Gpu& gpu);

/// Runs launches, and describes them. Those with a clock are resident together in one engine.
class KernelRunner {
 public:
  struct Job {
    Launch launch;
    uint64_t ticket = 0;
    double start_ns = 0;
    std::unique_ptr<exec::Services> services;
    std::optional<TuningRecord> tuning;
    std::optional<placer::Record> placement;
    std::unique_ptr<InternalBuffer> workspace;
  };

  struct Ended {
    uint64_t number = 0;  // The launch's.
    uint64_t ticket = 0;
    LaunchRecord record;
  };

  KernelRunner(const Options& options, exec::GlobalMemory& memory)
      : options_(options), memory_(memory), trail_(memory) {}

  /// Its times are an estimate.
  Ended run_untimed(Job job);

  void start_timed(Job job);
  /// Runs timed launches until one ends, or until that time. One that does not complete
  /// ends them all, and so does an exception.
  std::vector<Ended> advance(double until_ns);
  /// Ends all timed launches, with no figures, because one without a clock has faulted.
  std::vector<Ended> abort();

  /// A copy or a fill has been done.
  void passed_through_l2(const auto& transfer) {
    if (options_.mode == Mode::kTiming) trail_.add(transfer);
  }

 private:
  exec::Environment environment_of(const Job& job) const;
  Ended retire(timing::Engine::Ended ended);

  const Options& options_;
  exec::GlobalMemory& memory_;
  L2Trail trail_;
  std::map<timing::Engine::LaunchId, Job> resident_;
  std::unique_ptr<timing::Engine> engine_;  // Made for the first timed launch.
  double engine_seconds_ = 0;               // Of CPU time that no record has yet.
};

}  // namespace warpwise::device
