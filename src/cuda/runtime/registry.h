#pragma once

#include "device/device.h"

namespace warpwise::cuda {

// The program names kernels and variables by the addresses of their stand-ins on the host. Both
// throw a Refusal for an address that nvcc's code did not register. A kernel can also be named
// by a handle from a library.

device::Symbol kernel_at(const void* host_function);
device::Allocation variable_at(const void* host_variable);

/// The mangled name, which lives as long as the kernel's module.
const char* kernel_name_at(const void* host_function);

}  // namespace warpwise::cuda
