#pragma once

#include <array>
#include <cstdint>

#include "lower/tensor_map.h"

namespace warpwise::exec {

using Coordinates = std::array<int32_t, lower::kMaxTensorRank>;
using TensorIndex = std::array<int64_t, lower::kMaxTensorRank>;

/// The part of packed offsets that belongs to W, H or D, which are dimensions 1 to 3.
inline int64_t pixel_field(uint32_t packed, unsigned dimension, unsigned rank) {
  const unsigned bits = lower::pixel_field_bits(rank);
  return (packed >> (bits * (dimension - 1))) % (1U << bits);
}

inline int64_t corner_field(uint32_t packed, unsigned dimension, unsigned rank) {
  const int64_t sign = int64_t{1} << (lower::pixel_field_bits(rank) - 1);
  return (pixel_field(packed, dimension, rank) ^ sign) - sign;
}

/// The first and the last place of an im2col map's bounding box in one of those dimensions. It is
/// inline, since the driver's library checks maps without linking the executor.
struct PixelRange {
  PixelRange(const lower::TensorMap& map, unsigned dimension)
      : first(corner_field(map.lower_corner, dimension, map.rank())),
        last(map.last_index[dimension] + corner_field(map.upper_corner, dimension, map.rank())) {}

  int64_t first;
  int64_t last;
};

/// The pixels of an im2col copy, one after another. A filter's base moves through the bounding box
/// along W, then H, then D, and on to the next image. The pixel lies at fixed offsets from it.
class PixelWalk {
 public:
  /// `offsets` is packed as lower::pixel_field_bits says. The map must outlive the walk.
  PixelWalk(const lower::TensorMap& map, const Coordinates& base, uint32_t offsets);

  /// Its dimension 0, the channel, means nothing.
  TensorIndex pixel() const;
  void advance();

 private:
  const lower::TensorMap& map_;
  TensorIndex base_{};
  uint32_t offsets_;
};

}  // namespace warpwise::exec
