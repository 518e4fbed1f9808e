#include "cuda/runtime/channels.h"

#include <algorithm>
#include <bit>

#include "cuda/runtime/call.h"

namespace warpwise::cuda {
namespace {

using exec::TexelFormat;

/// cudaResourceViewFormat lists each of these with 1, 2 and 4 channels, after "none".
constexpr auto kViewChannels = std::to_array<std::pair<TexelFormat::Kind, uint8_t>>({
    {TexelFormat::Kind::kUnsigned, 1},
    {TexelFormat::Kind::kSigned, 1},
    {TexelFormat::Kind::kUnsigned, 2},
    {TexelFormat::Kind::kSigned, 2},
    {TexelFormat::Kind::kUnsigned, 4},
    {TexelFormat::Kind::kSigned, 4},
    {TexelFormat::Kind::kFloat, 2},
    {TexelFormat::Kind::kFloat, 4},
});

}  // namespace

TexelFormat format_of(const cudaChannelFormatDesc& channels) {
  const auto [x, y, z, w, kind] = channels;
  if (kind > cudaChannelFormatKindNone && kind <= cudaChannelFormatKindUnsignedNormalized1010102) {
    refuse(Status::kNotSupported, "channels that are not plain signed, unsigned or float");
  }
  const bool plain = static_cast<unsigned>(kind) < cudaChannelFormatKindNone;
  const bool sized = x == 32 || x == 16 || (x == 8 && kind != cudaChannelFormatKindFloat);
  const bool alike = (y == 0 || y == x) && (z == 0 || z == y) && w == z;
  if (!plain || !sized || !alike) {
    refuse(Status::kInvalidChannels,
           "a texel has 1, 2 or 4 equal channels: integers of 8, 16 or 32 bits, or floats of 16 or "
           "32. This has {}, {}, {} and {} bits of kind {}",
           x, y, z, w, static_cast<int>(kind));
  }
  return {static_cast<TexelFormat::Kind>(kind), static_cast<uint8_t>((x + y + z + w) / x),
          static_cast<uint8_t>(x / 8)};
}

cudaChannelFormatDesc channels_of(TexelFormat format) {
  const auto bits = [&](int channel) {
    return channel < format.channels ? format.channel_bytes * 8 : 0;
  };
  return {bits(0), bits(1), bits(2), bits(3), static_cast<cudaChannelFormatKind>(format.kind)};
}

std::optional<TexelFormat> format_of(cudaResourceViewFormat view) {
  check_range("the view's format", view, 0, cudaResViewFormatUnsignedBlockCompressed7);
  if (view == cudaResViewFormatNone) return std::nullopt;
  if (view > cudaResViewFormatFloat4) refuse(Status::kNotSupported, "block-compressed views");
  const auto index = static_cast<unsigned>(view) - 1;
  const auto [kind, bytes] = kViewChannels.at(index / 3);
  return TexelFormat{kind, static_cast<uint8_t>(1U << index % 3), bytes};
}

cudaResourceViewFormat view_format_of(std::optional<TexelFormat> format) {
  if (!format) return cudaResViewFormatNone;
  const auto row =
      std::ranges::find(kViewChannels, std::pair(format->kind, format->channel_bytes)) -
      kViewChannels.begin();
  return static_cast<cudaResourceViewFormat>(1 + 3 * row + std::countr_zero(format->channels));
}

}  // namespace warpwise::cuda
