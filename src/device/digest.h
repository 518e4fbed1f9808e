#pragma once

#include <cstdint>
#include <string_view>

#include "device/memory.h"

namespace warpwise::device {

/// 64 bits that tell bytes apart, by chance alone. `seed` can be the digest of what came before.
uint64_t digest_of(uint64_t seed, std::string_view bytes);

/// Of all that kernels can address. It is a sum over pages, so those that stay the same drop out of
/// a difference. Pages that were never touched cost nearly nothing.
uint64_t digest_of(Memory& memory);

}  // namespace warpwise::device
