#pragma once

#include <span>
#include <string>
#include <vector>

#include "placer/layout.h"
#include "placer/space.h"

namespace warpwise::placer {

/// What may be done with one launch, given its real pointers.
struct Legality {
  struct Array {
    bool read_only = false;
    std::string note;  // Why it cannot move, or cannot be copied.
  };

  Space space;
  std::vector<Array> arrays;
  std::string refusal;        // Why no array can move.
  uint32_t least_blocks = 1;  // That an SM must still hold at once.
};

Legality find_legality(const spec::Gpu& gpu, const passes::KernelArrays& kernel,
                       const Launch& launch, const Layout& layout,
                       std::span<const Sighting> sightings, Backend& backend);

}  // namespace warpwise::placer
