#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "exec/launch.h"
#include "exec/launch_result.h"
#include "exec/standstill.h"
#include "spec/gpu.h"
#include "timing/activity.h"
#include "timing/what_if.h"

namespace warpwise::timing {

class Hardware;
class L2Guide;

/// A GPU with a clock. L2 keeps its contents from one launch to the next.
class Engine {
 public:
  /// Results are the same for any number of host `threads`. Throws an Error if the description's
  /// plug-ins cannot be used.
  Engine(const spec::Gpu& gpu, unsigned threads);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  using LaunchId = uint64_t;

  struct Ended {
    LaunchId id;
    /// `result.timing->cycles` before this, its first block started.
    uint64_t end_cycle;
    exec::LaunchResult result;
    Activity activity{};
    OpProfiles profiles{};
  };

  /// Queues a launch, which starts at `environment.start_cycle` or once there is room. Times are
  /// cycles since the engine was made. The launch is copied; what the environment refers to must
  /// last until it has ended. Throws an Error if a block does not fit on an SM.
  LaunchId start(const exec::Launch& launch, const exec::Environment& environment,
                 const WhatIf& what_if = {});

  /// Runs until a launch ends, and returns it; or returns nothing once the clock reaches `until`,
  /// or no launch is left. The clock may pass a launch's end by less than `l2.latency`. A launch
  /// that does not complete ends all the others, as aborted. With a bound, work may still come that
  /// frees a waiting launch, so no deadlock is reported.
  ///
  /// `pause` is a looser bound, which cuts no window short and so changes no result.
  std::optional<Ended> advance(uint64_t until = UINT64_MAX, uint64_t pause = UINT64_MAX);
  /// Of the resident launches together.
  exec::Standstill standstill() const;

  /// Starts one launch on an idle engine, and advances to its end.
  exec::LaunchResult run(const exec::Launch& launch, const exec::Environment& environment);

  /// A copy or a fill has passed through L2, and leaves there what fits. The address is a simulated
  /// one: see exec::GlobalMemory::simulated_address.
  void pass_through_l2(uint64_t address, uint64_t bytes, bool written);
  /// Empties L2 at no cost, as a profiler does before it measures.
  void flush_l2();
  /// The guide must outlive the engine.
  void guide_l2(L2Guide& guide);
  /// That the resident launches have executed.
  uint64_t operations() const;
  /// First, in a forked copy of the process: the host threads have stayed behind.
  void after_fork();

 private:
  std::unique_ptr<Hardware> hardware_;
};

}  // namespace warpwise::timing
