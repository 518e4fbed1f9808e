#include "placer/known.h"

#include <algorithm>
#include <tuple>

namespace warpwise::placer {
namespace {

constexpr uint64_t kSizeFactor = 2;

bool is_near(uint64_t one, uint64_t other) {
  return std::max(one, other) < kSizeFactor * std::min(one, other) || one == other;
}

}  // namespace

bool Known::suits(const Layout& now, const Space& legal) const {
  const auto shape = [](const Space& of) {
    return std::tie(of.block.threads, of.block.shared_bytes, of.block.carveout_percent);
  };
  if (shape(space) != shape(legal) || !is_near(space.blocks, legal.blocks) ||
      space.shared_bytes > legal.shared_bytes) {
    return false;
  }
  for (size_t index = 0; index < space.arrays.size(); ++index) {
    const Space::Array& array = space.arrays[index];
    const uint64_t bytes = now.bytes(index);
    if (array.memories != legal.arrays[index].memories || !is_near(layout.bytes(index), bytes) ||
        (array.capacity != 0 && bytes > array.capacity)) {
      return false;
    }
  }
  return true;
}

}  // namespace warpwise::placer
