#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "spec/gpu.h"

#pragma GCC visibility push(default)

namespace warpwise::cuda {

/// The 16 bytes of the UUID of the device with this number.
std::string uuid_of(const spec::Gpu& gpu, uint32_t number);

/// The numbers that a value of CUDA_VISIBLE_DEVICES names, by index or by the start of a UUID. As
/// in CUDA, the list ends at the first entry that is no device, and is empty if one is named twice.
std::vector<uint32_t> visible_devices(std::string_view list, const spec::Gpu& gpu, uint32_t count);

}  // namespace warpwise::cuda

#pragma GCC visibility pop
