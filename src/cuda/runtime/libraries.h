#pragma once

#include <driver_types.h>

#include "device/device.h"

namespace warpwise::cuda {

/// What a handle from cudaLibraryGetKernel stands for, until its library is unloaded. Null for any
/// other address.
const device::Symbol* library_kernel_at(const void* handle);

/// Any kernel's. For one that nvcc's code registered, it is that of the same object file.
cudaLibrary_t library_holding(const void* kernel);

}  // namespace warpwise::cuda
