#include "placer/space.h"

#include "base/bits.h"

namespace warpwise::placer {

Placement Space::original() const {
  Placement placement;
  for (const Array& array : arrays) placement.push_back(array.memories.front());
  return placement;
}

double Space::size() const {
  double placements = 1;
  for (const Array& array : arrays) placements *= static_cast<double>(array.memories.size());
  return placements;
}

uint32_t Space::bytes_by(spec::Route route, const Placement& placement,
                         const spec::MemorySystem& system) const {
  uint32_t bytes = 0;
  for (size_t index = 0; index < arrays.size(); ++index) {
    const uint8_t memory = placement[index];
    if (memory != kOpen && system.memories[memory].route == route) bytes += arrays[index].capacity;
  }
  return bytes;
}

bool Space::fits(const Placement& placement, const spec::MemorySystem& system) const {
  return bytes_by(spec::Route::kConstant, placement, system) <= constant_bytes &&
         bytes_by(spec::Route::kShared, placement, system) <= shared_bytes;
}

uint64_t blocks_of_one_sm(uint64_t blocks, const spec::Gpu& gpu) {
  return divide_up(blocks, gpu.sm.count);
}

}  // namespace warpwise::placer
