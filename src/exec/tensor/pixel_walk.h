#pragma once

#include <array>
#include <cstdint>

#include "lower/tensor_map.h"

namespace warpwise::exec {

using Coordinates = std::array<int32_t, lower::kMaxTensorRank>;
using TensorIndex = std::array<int64_t, lower::kMaxTensorRank>;

/// The first and the last place of an im2col map's bounding box in one of W, H and D, which are
/// dimensions 1 to 3.
struct PixelRange {
  PixelRange(const lower::TensorMap& map, unsigned dimension);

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
