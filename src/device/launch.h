#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "device/kernel.h"
#include "exec/launch.h"

namespace warpwise::device {

/// A launch that has been checked, with its arguments. It can be submitted any number of times.
struct Launch {
  std::shared_ptr<const Kernel> kernel;
  exec::Launch grid;
  std::optional<int> priority;  // In place of its stream's.

  // Set as it is submitted.
  uint64_t number = 0;  // From 0, in the order of the calls.
  uint64_t stream = 0;  // The serial number.
  bool timed = false;
  /// --max-waves will skip some of its blocks. The engine is then free before the GPU would be.
  bool sampled = false;
};

}  // namespace warpwise::device
