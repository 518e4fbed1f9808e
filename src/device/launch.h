#pragma once

#include <memory>

#include "device/kernel.h"
#include "exec/launch.h"

namespace warpwise::device {

/// A launch that has been checked, with its arguments. It can be submitted any number of times.
struct Launch {
  std::shared_ptr<const Kernel> kernel;
  exec::Launch grid;
  uint64_t stream = 0;  // The serial number of the one that it was submitted to.
};

}  // namespace warpwise::device
