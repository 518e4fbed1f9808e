#pragma once

#include <cstdint>
#include <vector>

#include "spec/gpu.h"
#include "spec/occupancy.h"

namespace warpwise::placer {

/// For each array, the number of a memory.
using Placement = std::vector<uint8_t>;
/// In place of a memory, while a search has not yet chosen one.
constexpr uint8_t kOpen = UINT8_MAX;

/// The legal placements of one launch.
struct Space {
  struct Array {
    std::vector<uint8_t> memories;  // The first is where the code has it.
    uint32_t capacity = 0;          // That a copy takes, if one is legal.
  };

  std::vector<Array> arrays;
  // What the copies can take together.
  uint32_t constant_bytes = 0;
  uint32_t shared_bytes = 0;

  spec::BlockResources block;  // With no copies.
  uint64_t blocks = 0;

  Placement original() const;
  /// How many placements there are, whether they fit or not.
  double size() const;
  /// What the arrays that are placed by this route take.
  uint32_t bytes_by(spec::Route route, const Placement& placement,
                    const spec::MemorySystem& system) const;
  bool fits(const Placement& placement, const spec::MemorySystem& system) const;
};

/// How many of a launch's blocks the busiest SM runs.
uint64_t blocks_of_one_sm(uint64_t blocks, const spec::Gpu& gpu);

}  // namespace warpwise::placer
