#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "exec/texture/texture.h"
#include "lower/texture_mode.h"

namespace warpwise::exec {

/// What one thread asks of a texture. The coordinates and the level are the bits of floats or of
/// integers, as the mode says.
struct TexturePoint {
  uint32_t layer = 0;
  std::array<uint32_t, 3> coordinates{};
  uint32_t level = 0;
  std::array<int32_t, 3> offsets{};
};

/// One texel of those that make up a fetch.
struct Tap {
  uint64_t address;  // 0 for the border.
  uint32_t to_tile;  // Added to the address, as an int32_t, it gives the one that the caches see.
  uint32_t weight;   // Of kWholeWeight, within its level.
};

constexpr unsigned kMaxTaps = 16;

/// One thread's fetch, by the rules of the CUDA programming guide.
class Sample {
 public:
  /// Finds the texels, and reads none.
  Sample(const Texture& texture, lower::TextureMode mode, const TexturePoint& point);

  std::span<const Tap> taps() const { return {taps_.data(), count_}; }
  /// The bits of one of the four results.
  uint32_t component(unsigned which) const;

 private:
  using Index = std::array<int64_t, 3>;

  void add_exact(const TexturePoint& point);
  void add_level(const ImageLevel& level, const std::array<float, 3>& at,
                 const std::array<int32_t, 3>& offsets);
  void add_tap(const ImageLevel& level, int64_t x, int64_t y, int64_t z, uint32_t weight);
  void add_outside(const ImageLevel& level, Index index, uint32_t weight);
  void add_texel(const ImageLevel& level, uint64_t x, uint64_t row, uint64_t slice,
                 uint32_t weight);
  void cross_edge(const ImageLevel& level, Index& index) const;
  AddressMode address_mode(unsigned axis) const;
  uint32_t read(const Tap& tap, unsigned channel) const;
  uint32_t blend(std::span<const Tap> taps, unsigned channel) const;

  const Texture& texture_;
  lower::TextureMode mode_;
  unsigned axes_;
  bool normalized_;
  uint32_t slice_ = 0;
  std::array<Tap, kMaxTaps> taps_;
  uint32_t count_ = 0;
  uint32_t in_first_level_ = 0;
  uint32_t second_level_weight_ = 0;  // Of 256.
};

/// The level at which one step along the longer of two gradients is one texel. `direction` matters
/// only to a cubemap.
float level_of_detail(const Texture& texture, lower::TextureMode mode,
                      const std::array<float, 3>& direction,
                      const std::array<std::array<float, 3>, 2>& gradients);

}  // namespace warpwise::exec
