#pragma once

#include "device/device.h"

namespace warpwise::cuda {

/// What a handle from cudaLibraryGetKernel stands for, until its library is unloaded. Null for any
/// other address.
const device::Symbol* library_kernel_at(const void* handle);

}  // namespace warpwise::cuda
