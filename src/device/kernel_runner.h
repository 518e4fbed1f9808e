#pragma once

#include <cstdint>
#include <memory>

#include "device/launch.h"
#include "device/launch_selector.h"
#include "device/observer.h"
#include "device/options.h"
#include "timing/engine.h"

namespace warpwise::device {

/// Runs launches one after another, each with or without a clock, and describes them.
class KernelRunner {
 public:
  struct Run {
    LaunchRecord record;
    double duration_ns = 0;  // With the launch's overhead. An estimate if it ran without a clock.
  };

  explicit KernelRunner(const Options& options) : options_(options), selector_(options) {}

  Run run(const Launch& launch, double start_ns, exec::GlobalMemory& memory,
          exec::Services& services);

 private:
  const Options& options_;
  LaunchSelector selector_;
  std::unique_ptr<timing::Engine> engine_;  // Made for the first timed launch.
  uint64_t next_cycle_ = 0;
};

}  // namespace warpwise::device
