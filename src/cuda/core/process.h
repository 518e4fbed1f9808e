#pragma once

#include <string_view>

#include "device/device.h"

// The core library's interface. Every CUDA library in a process loads it, so they share one GPU.
#pragma GCC visibility push(default)

namespace warpwise::cuda {

/// Made on first use, with the options of `warpwise run`. Never destroyed.
device::Device& the_device();

/// Call it in a handler of an exception from the CUDA function `call`. It tells the user what went
/// wrong, and gives the code to return. If the simulation cannot go on, it ends the process.
device::Status report_exception(std::string_view call);

/// The program used something that warpwise does not provide.
void report_unsupported(std::string_view what);

}  // namespace warpwise::cuda

#pragma GCC visibility pop
