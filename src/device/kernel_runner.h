#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "check/checker.h"
#include "device/internal_buffer.h"
#include "device/l2_trail.h"
#include "device/launch.h"
#include "device/observer.h"
#include "device/options.h"
#include "device/standby.h"
#include "exec/functional.h"
#include "exec/perturbation.h"
#include "sampling/sampler.h"
#include "timing/engine.h"

namespace warpwise::device {

/// With no clock: the longer of issuing every instruction and moving every sector through DRAM.
uint64_t estimate_cycles(const exec::Launch& launch, const exec::Counts& counts,
                         const spec::Gpu& gpu);

/// Runs one GPU's launches, and describes them. Those with a clock are resident together in one
/// engine. One without runs at once, and stays resident only if it has to wait for other work.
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
    std::unique_ptr<Standby> standby;  // With memory as it was before the launch.
    bool alone = true;                 // No other launch or copy has used the GPU meanwhile.
    std::optional<sampling::Choice> sampling;
    double cpu_seconds = 0;  // Of making that choice.
  };

  /// What advice needs of a timed launch.
  struct Aftermath {
    Launch launch;
    std::unique_ptr<Standby> standby;
    bool alone = false;
    timing::OpProfiles profiles;
  };

  struct Ended {
    uint64_t number = 0;  // The launch's.
    uint64_t ticket = 0;
    LaunchRecord record;
    std::unique_ptr<Aftermath> aftermath{};
  };

  /// With a ledger, launches that have no clock are checked.
  KernelRunner(const Options& options, exec::GlobalMemory& memory, const check::Ledger* ledger)
      : options_(options),
        memory_(memory),
        ledger_(ledger),
        trail_(memory),
        sampler_trail_(memory) {}

  /// In sampled mode: settles whether the launch is timed in full, or run as if it had no clock.
  void choose_sampling(Job& job, const sampling::Circumstances& circumstances);

  /// Its times are an estimate. Gives nothing if it has to wait, and `gives_way` agrees.
  std::optional<Ended> run_untimed(Job job, const std::function<bool()>& gives_way);
  /// Gives each of those that wait a turn, until one ends: no earlier than `now_ns`.
  std::optional<Ended> resume_untimed(double now_ns, const std::function<bool()>& gives_way);
  bool has_untimed() const { return !untimed_.empty(); }

  void start_timed(Job job);
  /// Runs timed launches until one ends, or until that time. One that does not complete
  /// ends them all, and so does an exception.
  std::vector<Ended> advance(double until_ns, double pause_ns);
  bool has_timed() const { return !resident_.empty(); }
  size_t standbys() const;
  /// Only in a forked copy, before the next timed launch: the engine as that would find it. Null if
  /// others are resident.
  timing::Engine* engine_for_replays();
  uint64_t start_cycle(const Job& job) const { return environment_of(job).start_cycle; }
  /// How far the timed launches have come.
  double reached_ns() const { return reached_ns_; }

  /// Ends all launches, because another has failed. Timed ones have no figures.
  std::vector<Ended> abort();
  /// Adds one for the timed launches, and one for each of the others.
  void add_standstills(std::vector<exec::Standstill>& standstills) const;

  /// A copy or a fill has been done.
  void passed_through_l2(const auto& transfer) {
    if (options_.mode != Mode::kFunctional) trail_.add(transfer);
    if (options_.mode == Mode::kSampled) sampler_trail_.add(transfer);
    for (auto& [id, job] : resident_) job.alone = false;
  }

 private:
  struct Untimed {
    Job job;
    std::unique_ptr<exec::Perturbation> stress;
    std::unique_ptr<check::Checker> checker;
    std::unique_ptr<exec::FunctionalLaunch> run;
    double cpu_seconds = 0;
    const sampling::EstimatedLaunch* estimated = nullptr;  // `run`, if it is one.
  };

  std::optional<Ended> take_turn(std::list<Untimed>::iterator launch, double now_ns,
                                 const std::function<bool()>& gives_way);
  Ended retire(std::list<Untimed>::iterator launch, exec::LaunchResult result, double now_ns);
  void prepare_engine();
  exec::Environment environment_of(const Job& job) const;
  Ended retire(timing::Engine::Ended ended);

  const Options& options_;
  exec::GlobalMemory& memory_;
  const check::Ledger* ledger_;
  L2Trail trail_;
  L2Trail sampler_trail_;
  std::unique_ptr<sampling::Sampler> sampler_;  // Made for the first launch that needs it.
  std::list<Untimed> untimed_;
  std::map<timing::Engine::LaunchId, Job> resident_;
  double reached_ns_ = 0;
  std::unique_ptr<timing::Engine> engine_;  // Made for the first timed launch.
  double engine_seconds_ = 0;               // Of CPU time that no record has yet.
};

}  // namespace warpwise::device
