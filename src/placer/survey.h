#pragma once

#include <optional>
#include <vector>

#include "placer/layout.h"
#include "placer/profile.h"

namespace warpwise::placer {

enum class Depth : uint8_t {
  kSightings,  // Only where the accesses go: there is no profile.
  kSample,     // One SM's worth of blocks from all over the grid, with their loops cut short.
  kFull,
};

/// Active profiling of one launch.
struct Survey {
  const spec::Gpu& gpu;
  const passes::KernelArrays& kernel;
  const Launch& launch;
  const Layout& layout;
  Backend& backend;
  Code& probe;
  std::vector<Sighting>& sightings;
  Effort& effort;

  std::optional<Profile> run(Depth depth) const;
};

}  // namespace warpwise::placer
