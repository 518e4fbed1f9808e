#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "exec/launch.h"
#include "exec/launch_result.h"
#include "exec/standstill.h"
#include "spec/gpu.h"

namespace warpwise::exec {

class Monitor;
class Perturbation;

/// Runs a launch for its results and counts, with no clock. `max_cycles` counts the cycles that the
/// GPU would need to issue the instructions so far.
LaunchResult run_functional(const spec::Gpu& gpu, const Launch& launch,
                            const Environment& environment, Perturbation* perturbation = nullptr);

/// The same, for a launch that may have to wait for other work.
class FunctionalLaunch {
 public:
  virtual ~FunctionalLaunch() = default;

  /// Runs on to the end. While the launch seems to wait for memory it asks `gives_way`, and if that
  /// agrees it returns nothing, even from a deadlock.
  virtual std::optional<LaunchResult> run(const std::function<bool()>& gives_way) = 0;
  /// Ends it where it is.
  virtual LaunchResult abort() = 0;
  virtual Standstill standstill() const = 0;
};

/// The launch and the environment are copied. What they refer to, and the rest, must outlive it.
std::unique_ptr<FunctionalLaunch> start_functional(const spec::Gpu& gpu, const Launch& launch,
                                                   const Environment& environment,
                                                   Perturbation* perturbation,
                                                   Monitor* monitor = nullptr);

}  // namespace warpwise::exec
