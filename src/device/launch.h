#pragma once

#include <memory>

#include "device/kernel.h"
#include "exec/launch.h"

namespace warpwise::device {

/// A launch that has been checked, with its arguments. It can be submitted any number of times.
struct Launch {
  std::shared_ptr<const Kernel> kernel;
  exec::Launch grid;
};

}  // namespace warpwise::device
