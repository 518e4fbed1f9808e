#pragma once

#include <span>
#include <string>
#include <string_view>

#include "device/kernel.h"

namespace warpwise::cli {

/// The kernels' operations for people to read, each beside its line of `ptx`.
std::string text_listing(std::span<const device::Kernel> kernels, std::string_view ptx);

/// The same for programs, as docs/lowering.md describes it.
std::string json_listing(std::span<const device::Kernel> kernels, uint32_t architecture);

}  // namespace warpwise::cli
