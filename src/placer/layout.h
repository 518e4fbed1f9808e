#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "passes/placement/probe.h"
#include "placer/placer.h"

namespace warpwise::placer {

/// Where a kernel's arrays are in one launch.
struct Layout {
  std::vector<uint64_t> pointers;
  passes::Extents extents;
  /// The allocation that ends just where a pointer starts its extent. Only the program knows which
  /// of the two it means, so such a pointer counts as both.
  passes::Extents bordering;
  uint64_t data_print = 0;      // Changes with the arrays that steer, as far as the host knows.
  uint64_t argument_print = 0;  // With the grid, the scalars that steer, and the places in extents.

  uint64_t bytes(size_t array) const { return extents[array].value_or(passes::Extent{}).bytes; }
  bool at_base(size_t array) const {
    const std::optional<passes::Extent>& extent = extents[array];
    return extent && extent->base == pointers[array];
  }
  /// Which arrays have extents.
  std::vector<bool> presence() const;
};

Layout find_layout(const passes::KernelArrays& kernel, const Launch& launch, Backend& backend);

/// What probes have shown of where an array's accesses go. It only ever holds an array back: valid
/// C++ needs no such check, but programs do bias pointers out of their allocations.
struct Sighting {
  std::optional<int64_t> lowest;  // From the pointer. None until an access has been seen.
  bool strayed = false;

  /// Whether the accesses are known to fall in the array's extent.
  bool vouches_for(const Layout& layout, size_t array) const;
};

void note_sightings(const passes::KernelArrays& kernel, const Layout& layout,
                    const passes::Trace& trace, std::vector<Sighting>& sightings);

}  // namespace warpwise::placer
