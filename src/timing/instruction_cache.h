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

  /// When a warp that asks at `now` has the line. `straight` says that it came from the one before.
  Cycle fetch(uint32_t subcore, uint32_t line, bool straight, Cycle now);

 private:
  struct Line {
    uint32_t tag = 0;
    Cycle ready = 0;
  };

  Cycle request(uint32_t line, Cycle now);

  const spec::Gpu& gpu_;
  // Made at the first fetch, since most kernels are too small to need one.
  std::vector<std::vector<uint32_t>> l0_;
  std::vector<Line> l1_;
};

}  // namespace warpwise::timing
