#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "exec/texture/texture.h"

namespace warpwise::exec {

/// The bits of four integers or floats.
using Texel = std::array<uint32_t, 4>;

/// The value of the texel at `bytes`, in the texture's read mode. Channels that it lacks are zero.
Texel read_texel(const Texture& texture, const std::byte* bytes);

}  // namespace warpwise::exec
