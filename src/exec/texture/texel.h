#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "exec/texture/texture.h"

namespace warpwise::exec {

/// For a channel of 8 or 16 bits, which is at `bytes`.
uint32_t widen_channel(const Texture& texture, const std::byte* bytes, unsigned channel);

/// What a formatted store writes for a value of 32 bits. A float is rounded, an integer saturated.
uint32_t narrow_channel(const TexelFormat& format, uint32_t bits);

/// The bits of one channel of a texel, in the texture's read mode. One that it lacks is zero.
inline uint32_t read_channel(const Texture& texture, const std::byte* texel, unsigned channel) {
  const TexelFormat& format = texture.image.format;
  if (channel >= format.channels) return 0;
  const std::byte* const bytes = texel + size_t{channel} * format.channel_bytes;
  if (format.channel_bytes != 4) return widen_channel(texture, bytes, channel);
  uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace warpwise::exec
