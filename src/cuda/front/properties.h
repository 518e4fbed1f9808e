#pragma once

#include <driver_types.h>

#include "spec/gpu.h"

namespace warpwise::cuda {

constexpr int kPciBus = 1;

cudaDeviceProp properties_of(const spec::Gpu& gpu);

/// The driver's attributes have the same numbers as the runtime's.
int attribute_of(const spec::Gpu& gpu, cudaDeviceAttr attribute);

}  // namespace warpwise::cuda
