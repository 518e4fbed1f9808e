#pragma once

#include <bit>
#include <cstdint>

namespace warpwise::lower {

/// What a kTextureInfo works out from an object, without touching its texels.
enum class TextureInfo : uint8_t {
  kWidth,  // The three sizes take a level.
  kHeight,
  kDepth,
  kLayers,
  kLevels,
  kSamples,
  kNormalized,
  kFilter,
  kAddressMode0,
  kAddressMode1,
  kAddressMode2,
  kIsLinear,
  kChannelType,
  kChannelOrder,
  kIsSigned,
  kTexelBytes,
  kExists,          // Whether the object is a texture or, as the mode says, a surface.
  kFormatTexel,     // four words of a texel <- its four components
  kLevelOfDetail,   // <- [a cubemap's direction], dPdx, dPdy
  kSurfaceAddress,  // address, [whether it is inside] <- [layer], coordinates. With no `target`,
                    // for a whole texel.
};

/// What a surface does with coordinates that are outside it.
enum class Boundary : uint8_t { kTrap, kClamp, kZero };

/// The mode of a kTexture or a kTextureInfo. Their first source is the object, and the rest are
/// words. Those of a fetch are: [layer], coordinates, [level of detail], [offsets, 4 bits each].
struct TextureMode {
  uint32_t coordinates : 2 = 1;
  uint32_t layered : 1 = 0;
  uint32_t cubemap : 1 = 0;
  uint32_t integer_coordinates : 1 = 0;
  uint32_t has_level : 1 = 0;
  uint32_t has_offsets : 1 = 0;
  uint32_t gathers : 1 = 0;     // The components are one channel of four texels.
  uint32_t channel : 2 = 0;     // That one.
  uint32_t components : 4 = 0;  // A bit for each that has a result.
  uint32_t paired : 1 = 0;      // The words are too many, so each source holds two.
  uint32_t surface : 1 = 0;
  uint32_t boundary : 2 = 0;
  uint32_t counts_elements : 1 = 0;  // A surface's x does, and not bytes.
  uint32_t info : 13 = 0;

  static TextureMode of(uint32_t mode) { return std::bit_cast<TextureMode>(mode); }
  uint32_t bits() const { return std::bit_cast<uint32_t>(*this); }
};

}  // namespace warpwise::lower
