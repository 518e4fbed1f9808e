#include "exec/texture/texel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "alu/instructions/half.h"

namespace warpwise::exec {
namespace {

uint32_t single_of_half(uint32_t half) {
  const uint32_t sign = (half & 0x8000U) << 16;
  const uint32_t magnitude = half & 0x7FFFU;
  if (magnitude >= 0x7C00U) return sign | 0x7F80'0000U | magnitude << 13;
  if (magnitude >= 0x400U) return sign | ((magnitude << 13) + ((127U - 15U) << 23));
  return sign | std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
}

float linear_of_srgb(uint32_t byte) {
  static const std::array<float, 256> kTable = [] {
    std::array<float, 256> table{};
    for (size_t index = 0; index < table.size(); ++index) {
      const double value = static_cast<double>(index) / 255;
      table[index] = static_cast<float>(value <= 0.04045 ? value / 12.92
                                                         : std::pow((value + 0.055) / 1.055, 2.4));
    }
    return table;
  }();
  return kTable[byte];
}

}  // namespace

uint32_t narrow_channel(const TexelFormat& format, uint32_t bits) {
  if (format.channel_bytes == 4) return bits;
  if (format.kind == TexelFormat::Kind::kFloat) {
    return alu::half::F16::narrow(std::bit_cast<float>(bits));
  }
  const uint32_t mask = format.channel_bytes == 1 ? 0xFF : 0xFFFF;
  if (format.kind == TexelFormat::Kind::kUnsigned) return std::min(bits, mask);
  const auto highest = static_cast<int32_t>(mask / 2);
  return static_cast<uint32_t>(std::clamp(static_cast<int32_t>(bits), -highest - 1, highest)) &
         mask;
}

uint32_t widen_channel(const Texture& texture, const std::byte* bytes, unsigned channel) {
  const TexelFormat& format = texture.image.format;
  const bool single_byte = format.channel_bytes == 1;
  uint32_t bits = std::to_integer<uint32_t>(bytes[0]);
  if (!single_byte) bits |= std::to_integer<uint32_t>(bytes[1]) << 8;
  if (format.kind == TexelFormat::Kind::kFloat) return single_of_half(bits);

  const uint32_t sign = format.kind != TexelFormat::Kind::kSigned ? 0 : single_byte ? 0x80 : 0x8000;
  const uint32_t extended = (bits ^ sign) - sign;
  if (!texture.sampler.normalized_values) return extended;
  if (texture.sampler.srgb && single_byte && sign == 0 && channel < 3) {
    return std::bit_cast<uint32_t>(linear_of_srgb(bits));
  }
  const uint32_t most = sign != 0 ? sign - 1 : single_byte ? 0xFF : 0xFFFF;
  const float value = static_cast<float>(static_cast<int32_t>(extended)) / static_cast<float>(most);
  return std::bit_cast<uint32_t>(std::max(value, -1.0F));
}

}  // namespace warpwise::exec
