#pragma once

#include "cuda/runtime/call.h"
#include "device/launch.h"

namespace warpwise::cuda {

/// Checks a launch and copies its arguments. The configuration's stream is not looked at.
device::Launch prepare_launch(device::Device& device, const cudaLaunchConfig_t& config,
                              const void* function, void** arguments);

}  // namespace warpwise::cuda
