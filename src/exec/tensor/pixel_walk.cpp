#include "exec/tensor/pixel_walk.h"

#include <algorithm>

namespace warpwise::exec {
namespace {

int64_t pixel_field(uint32_t packed, unsigned dimension, unsigned rank) {
  const unsigned bits = lower::pixel_field_bits(rank);
  return (packed >> (bits * (dimension - 1))) % (1U << bits);
}

int64_t corner_field(uint32_t packed, unsigned dimension, unsigned rank) {
  const int64_t sign = int64_t{1} << (lower::pixel_field_bits(rank) - 1);
  return (pixel_field(packed, dimension, rank) ^ sign) - sign;
}

}  // namespace

PixelRange::PixelRange(const lower::TensorMap& map, unsigned dimension)
    : first(corner_field(map.lower_corner, dimension, map.rank())),
      last(map.last_index[dimension] + corner_field(map.upper_corner, dimension, map.rank())) {}

PixelWalk::PixelWalk(const lower::TensorMap& map, const Coordinates& base, uint32_t offsets)
    : map_(map), offsets_(offsets) {
  std::ranges::copy(base, base_.begin());
}

TensorIndex PixelWalk::pixel() const {
  TensorIndex index = base_;
  for (unsigned dimension = 1; dimension < map_.last_dimension; ++dimension) {
    index[dimension] += pixel_field(offsets_, dimension, map_.rank());
  }
  return index;
}

void PixelWalk::advance() {
  for (unsigned dimension = 1; dimension < map_.last_dimension; ++dimension) {
    const PixelRange range(map_, dimension);
    base_[dimension] += map_.steps[dimension];
    if (base_[dimension] <= range.last) return;
    base_[dimension] = range.first;
  }
  ++base_[map_.last_dimension];
}

}  // namespace warpwise::exec
