#pragma once

#include <cstdint>
#include <vector>

#include "spec/gpu.h"
#include "timing/cycle.h"

namespace warpwise::timing {

/// An SM's instruction caches: an L0 in each sub-core, and one L1 behind them. Both prefetch along
/// straight code. They are direct-mapped, which suits code that lies in one piece.
class InstructionCache {
 public:
  explicit InstructionCache(const spec::Gpu& gpu) : gpu_(gpu) {}

  /// A launch finds the start of its code in L1, as much as L0 holds: fetching that is part of its
  /// overhead. This comes before any fetch.
  void preload(uint32_t first_line);

  /// When a warp that asks at `now` has the line. `straight` says that it came from the one before.
  Cycle fetch(uint32_t subcore, uint32_t line, bool straight, Cycle now);

 private:
  struct Line {
    uint32_t tag = 0;
    Cycle ready = 0;
  };

  Line& place_of(uint32_t line) { return l1_[line % static_cast<uint32_t>(l1_.size())]; }
  Cycle request(uint32_t line, Cycle now);

  const spec::Gpu& gpu_;
  // Made on first use, since most kernels are too small to miss.
  std::vector<std::vector<uint32_t>> l0_;
  std::vector<Line> l1_;
};

}  // namespace warpwise::timing
