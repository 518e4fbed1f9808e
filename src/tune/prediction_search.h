#pragma once

#include <memory>

#include "device/tuner.h"
#include "tune/contest.h"

namespace warpwise::tune {

struct Choice {
  std::shared_ptr<const device::Kernel> variant;  // Null if the kernel is left alone.
  device::Reconvergence account;
};

/// Finds the predictions and thresholds under which a launch is fastest, and gives the same
/// results.
Choice choose_predictions(device::Trials& trials, Contest& contest);

}  // namespace warpwise::tune
