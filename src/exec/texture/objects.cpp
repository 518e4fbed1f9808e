#include "exec/texture/objects.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "exec/stop.h"
#include "exec/texture/sampling.h"
#include "exec/texture/texel.h"

namespace warpwise::exec {
namespace {

using lower::Boundary;
using lower::TextureInfo;

/// PTX takes these numbers from OpenCL, as for the channel order.
uint32_t channel_type_of(const Texture& texture) {
  constexpr uint32_t kSnorm8 = 0x10D0;
  constexpr uint32_t kUnorm8 = 0x10D2;
  constexpr uint32_t kSigned8 = 0x10D7;
  constexpr uint32_t kUnsigned8 = 0x10DA;
  constexpr uint32_t kHalf = 0x10DD;
  const TexelFormat& format = texture.image.format;
  const uint32_t doublings = format.channel_bytes / 2;
  if (format.kind == TexelFormat::Kind::kFloat) return kHalf + doublings - 1;
  const bool is_signed = format.kind == TexelFormat::Kind::kSigned;
  if (texture.sampler.normalized_values) return (is_signed ? kSnorm8 : kUnorm8) + doublings;
  return (is_signed ? kSigned8 : kUnsigned8) + doublings;
}

uint32_t channel_order_of(const TexelFormat& format) {
  constexpr std::array<uint32_t, 3> kRedRedGreenRgba = {0x10B0, 0x10B2, 0x10B5};
  return kRedRedGreenRgba[format.channels / 2];
}

uint32_t attribute_of(const Texture& texture, TextureInfo info, uint32_t level) {
  // PTX numbers the modes differently: wrap, mirror, an unused clamp, clamp, border.
  constexpr std::array<uint32_t, 4> kPtxAddressModes = {0, 3, 1, 4};
  const Image& image = texture.image;
  const auto levels = static_cast<uint32_t>(image.levels.size());
  const std::array<uint32_t, 3>& size = image.levels[std::min(level, levels - 1)].size;
  switch (info) {
    case TextureInfo::kWidth: return size[0];
    case TextureInfo::kHeight: return size[1];
    case TextureInfo::kDepth: return image.dimensions == 3 ? size[2] : 1;
    case TextureInfo::kLayers:
      return image.layered ? size[2] / (image.cubemap ? kCubeFaces : 1) : 0;
    case TextureInfo::kLevels: return image.mipmapped ? levels : 0;
    case TextureInfo::kSamples: return 0;
    case TextureInfo::kNormalized: return texture.sampler.normalized_coordinates ? 1 : 0;
    case TextureInfo::kFilter: return texture.sampler.filters ? 1 : 0;
    case TextureInfo::kIsLinear: return image.layout != Image::Layout::kArray ? 1 : 0;
    case TextureInfo::kChannelType: return channel_type_of(texture);
    case TextureInfo::kChannelOrder: return channel_order_of(image.format);
    case TextureInfo::kIsSigned: return image.format.kind == TexelFormat::Kind::kSigned ? 1 : 0;
    case TextureInfo::kTexelBytes: return image.format.bytes();
    default: {
      const size_t axis =
          static_cast<size_t>(info) - static_cast<size_t>(TextureInfo::kAddressMode0);
      return kPtxAddressModes[static_cast<size_t>(texture.sampler.address_modes[axis])];
    }
  }
}

class Inspector {
 public:
  Inspector(const lower::Op& op, Warp& warp, const Grid& grid)
      : operands_(op, warp, grid), op_(op), warp_(warp), grid_(grid) {}

  void run(LaneMask lanes) const {
    const auto info = static_cast<TextureInfo>(operands_.mode.info);
    if (info == TextureInfo::kExists) return test_existence(lanes);
    operands_.for_each_object(lanes, [&](const Texture& texture, LaneMask alike) {
      for (const unsigned lane : SetBits(alike)) {
        if (info == TextureInfo::kSurfaceAddress) {
          locate(texture.image, lane);
        } else if (info == TextureInfo::kFormatTexel) {
          format_texel(texture.image.format, lane);
        } else {
          warp_.registers.lanes<uint32_t>(op_.operands[0])[lane] =
              info == TextureInfo::kLevelOfDetail
                  ? std::bit_cast<uint32_t>(level_for(texture, lane))
                  : attribute_of(texture, info, operands_.word(0, lane));
        }
      }
    });
  }

 private:
  void test_existence(LaneMask lanes) const {
    const TextureTable& table = grid_.environment.memory.textures;
    for (const unsigned lane : SetBits(lanes)) {
      const auto found = table.find(warp_.registers.lanes<uint64_t>(op_.source(0))[lane]);
      const bool exists = found != table.end() && found->second.surface == operands_.mode.surface;
      warp_.registers.lanes<uint32_t>(op_.operands[0])[lane] = exists ? 1 : 0;
    }
  }

  void format_texel(const TexelFormat& format, unsigned lane) const {
    std::array<uint32_t, 4> words{};
    for (unsigned channel = 0; channel < format.channels; ++channel) {
      const unsigned byte = channel * format.channel_bytes;
      words[byte / 4] |= narrow_channel(format, operands_.word(channel, lane)) << (byte % 4 * 8);
    }
    for (unsigned index = 0; index < words.size(); ++index) {
      warp_.registers.lanes<uint32_t>(op_.operands[index])[lane] = words[index];
    }
  }

  float level_for(const Texture& texture, unsigned lane) const {
    if (texture.sampler.max_anisotropy > 1) {
      stop_thread(Outcome::kUnsupported, grid_, warp_, lane,
                  "needs anisotropic filtering, which is unsupported. Set maxAnisotropy to 1");
    }
    unsigned next = 0;
    const auto vector = [&] {
      std::array<float, 3> values{};
      for (unsigned axis = 0; axis < operands_.mode.coordinates; ++axis) {
        values[axis] = std::bit_cast<float>(operands_.word(next++, lane));
      }
      return values;
    };
    const auto direction = operands_.mode.cubemap ? vector() : std::array<float, 3>{};
    return level_of_detail(texture, operands_.mode, direction, {vector(), vector()});
  }

  void locate(const Image& image, unsigned lane) const {
    const lower::TextureMode mode = operands_.mode;
    const ImageLevel& level = image.levels[0];
    const int64_t bytes = op_.target != 0 ? op_.target : image.format.bytes();
    const int64_t row_bytes = int64_t{level.size[0]} * image.format.bytes();
    std::array<int64_t, 3> at = {0, 0, mode.layered ? operands_.word(0, lane) : 0};
    for (unsigned axis = 0; axis < mode.coordinates; ++axis) {
      at[axis] = static_cast<int32_t>(operands_.word(mode.layered + axis, lane));
    }
    if (mode.counts_elements) at[0] *= bytes;
    // Rows are padded, so even an access that is wider than one stays in the array.
    const std::array<int64_t, 3> nearest = {
        std::clamp<int64_t>(at[0], 0, std::max<int64_t>(row_bytes / bytes - 1, 0) * bytes),
        std::clamp<int64_t>(at[1], 0, level.size[1] - 1),
        std::clamp<int64_t>(at[2], 0, level.size[2] - 1)};
    const bool inside = at == nearest && bytes <= row_bytes;
    const auto boundary = static_cast<Boundary>(mode.boundary);
    if (!inside && boundary == Boundary::kTrap) {
      stop_thread(Outcome::kIllegalAddress, grid_, warp_, lane,
                  text("accesses {} bytes at ({}, {}, {}) of a surface of {} bytes by {} by {}. "
                       "Check the coordinates: x counts bytes",
                       bytes, at[0], at[1], at[2], row_bytes, level.size[1], level.size[2]));
    }
    if (nearest[0] % bytes != 0) {
      stop_thread(Outcome::kMisalignedAddress, grid_, warp_, lane,
                  text("accesses {} bytes of a surface at x = {}, which is not a multiple of {}. "
                       "x counts bytes",
                       bytes, at[0], bytes));
    }
    warp_.registers.lanes<uint64_t>(op_.operands[0])[lane] =
        level.address + static_cast<uint64_t>(nearest[0]) +
        static_cast<uint64_t>(nearest[1]) * level.row_pitch +
        static_cast<uint64_t>(nearest[2]) * level.slice_pitch;
    if (op_.results == 1) return;
    const bool proceeds = inside || boundary != Boundary::kZero;
    warp_.registers.write_predicate(op_.operands[1], proceeds ? kAllLanes : 0, lane_bit(lane));
  }

  TextureOperands operands_;
  const lower::Op& op_;
  Warp& warp_;
  const Grid& grid_;
};

}  // namespace

LaneMask TextureOperands::lanes_like_first(LaneMask lanes) const {
  if ((op_.source(0) & alu::kConstantBit) != 0) return lanes;
  const uint64_t* const handles = warp_.registers.lanes<uint64_t>(op_.source(0));
  const uint64_t first = handles[lowest_bit(lanes)];
  LaneMask alike = 0;
  for (const unsigned lane : SetBits(lanes)) alike |= handles[lane] == first ? lane_bit(lane) : 0;
  return alike;
}

const Texture& TextureOperands::object_of(unsigned lane) const {
  const uint64_t handle = warp_.registers.lanes<uint64_t>(op_.source(0))[lane];
  const TextureTable& table = grid_.environment.memory.textures;
  const auto found = table.find(handle);
  const bool surface = mode.surface;
  std::string_view problem;
  if (found == table.end()) {
    problem = "that was destroyed or never created";
  } else if (found->second.surface != surface) {
    problem = surface ? "that is a texture object" : "that is a surface object";
  } else if (found->second.image.levels.empty()) {
    problem = "whose array has been freed";
  } else {
    return found->second;
  }
  stop_thread(Outcome::kIllegalAddress, grid_, warp_, lane,
              text("uses a {} {}", surface ? "surface" : "texture", problem));
}

void inspect_texture(const lower::Op& op, LaneMask lanes, Warp& warp, const Grid& grid) {
  Inspector(op, warp, grid).run(lanes);
}

}  // namespace warpwise::exec
