#include "exec/tensor/pixel_walk.h"

#include <algorithm>

namespace warpwise::exec {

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
