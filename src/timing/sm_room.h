#pragma once

#include <bitset>
#include <cstdint>
#include <optional>

#include "exec/grid.h"

namespace warpwise::timing {

/// What is free on an SM: warp slots, places for blocks, registers and shared memory.
class SmRoom {
 public:
  /// Takes what one block needs, and returns the first of its warp slots, which are adjacent.
  std::optional<uint32_t> take(const exec::Grid& grid);
  void give_back(const exec::Grid& grid, uint32_t first_warp);

  uint32_t warps_taken() const { return static_cast<uint32_t>(slots_.count()); }

 private:
  using Slots = std::bitset<spec::kMaxWarps>;

  static Slots slots_of(const exec::Grid& grid) {
    return ~Slots() >> (spec::kMaxWarps - grid.warps_per_block);
  }

  Slots slots_;
  uint32_t blocks_ = 0;
  uint64_t registers_ = 0;
  uint64_t shared_bytes_ = 0;
};

}  // namespace warpwise::timing
