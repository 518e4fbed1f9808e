#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace warpwise::exec {

struct TexelFormat {
  /// The values are cudaChannelFormatKind's.
  enum class Kind : uint8_t { kSigned, kUnsigned, kFloat };

  Kind kind = Kind::kUnsigned;
  uint8_t channels = 1;       // 1, 2 or 4, like the next.
  uint8_t channel_bytes = 4;  // A float has 2 or 4.

  uint32_t bytes() const { return uint32_t{channels} * channel_bytes; }
};

/// Slices of rows of texels. A slice is also a layer, or a face of a cube.
struct ImageLevel {
  uint64_t address = 0;
  uint64_t row_pitch = 0;
  uint64_t slice_pitch = 0;
  std::array<uint32_t, 3> size{1, 1, 1};
};

/// The caches see an array in tiles of one line each. Its levels are padded to whole tiles.
constexpr uint32_t kTileRowBytes = 32;
constexpr uint32_t kTileRows = 4;
constexpr uint32_t kCubeFaces = 6;

/// The texels that a texture or a surface reaches.
struct Image {
  enum class Layout : uint8_t { kLinear, kPitched, kArray };

  TexelFormat format;
  Layout layout = Layout::kLinear;
  uint8_t dimensions = 1;  // Layers and faces are not one.
  bool layered = false;
  bool cubemap = false;
  bool mipmapped = false;
  std::vector<ImageLevel> levels;
};

/// The values are cudaTextureAddressMode's.
enum class AddressMode : uint8_t { kWrap, kClamp, kMirror, kBorder };

/// How coordinates become texels, and texels become values: a cudaTextureDesc.
struct Sampler {
  std::array<AddressMode, 3> address_modes{};
  bool filters = false;
  bool normalized_coordinates = false;
  bool normalized_values = false;
  bool srgb = false;
  bool seamless = false;
  bool filters_levels = false;
  bool full_trilinear = false;       // Only remembered: no shortcut is taken either way.
  std::array<uint32_t, 4> border{};  // The bits of the values.
  uint32_t max_anisotropy = 0;
  float level_bias = 0;
  float min_level = 0;
  float max_level = 0;
};

/// A texture object or a surface object.
struct Texture {
  Image image;  // Without levels once its array has been freed.
  Sampler sampler;
  bool surface = false;
};

/// By handle.
using TextureTable = std::unordered_map<uint64_t, Texture>;

}  // namespace warpwise::exec
