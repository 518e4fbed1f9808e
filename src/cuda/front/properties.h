#pragma once

#include <driver_types.h>

#include "spec/gpu.h"

namespace warpwise::cuda {

/// Each device is alone on its bus.
constexpr int pci_bus_of(uint32_t number) { return static_cast<int>(number) + 1; }

/// `number` is the device's, as Device::number gives it.
cudaDeviceProp properties_of(const spec::Gpu& gpu, uint32_t number = 0);

/// The driver's attributes have the same numbers as the runtime's.
int attribute_of(const spec::Gpu& gpu, cudaDeviceAttr attribute, uint32_t number = 0);

}  // namespace warpwise::cuda
