#pragma once

#include <string_view>

#include "device/device.h"

// The core library's interface. Every CUDA library in a process loads it, so they share the GPUs.
#pragma GCC visibility push(default)

namespace warpwise::cuda {

/// The calling thread's current device. The devices are made on first use, with the options of
/// `warpwise run`, and never destroyed. Throws a Refusal if CUDA_VISIBLE_DEVICES hides them all.
device::Device& the_device();
/// Both throw a Refusal if there is no such device.
device::Device& device_at(int ordinal);
void set_current_device(int ordinal);
/// The device of the threads that never choose one.
void set_default_device(int ordinal);

/// Call it in a handler of an exception from the CUDA function `call`. It tells the user what went
/// wrong, and gives the code to return. If the simulation cannot go on, it ends the process.
device::Status report_exception(std::string_view call);

/// The program used something that warpwise does not provide.
void report_unsupported(std::string_view what);

}  // namespace warpwise::cuda

#pragma GCC visibility pop
