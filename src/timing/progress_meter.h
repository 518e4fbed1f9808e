#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "spec/gpu.h"
#include "timing/cycle.h"

namespace warpwise::timing {

/// A sum of similarities. It is in fixed point, so the order of adding does not matter.
struct Similarities {
  static constexpr uint64_t kOne = 1 << 20;

  uint64_t sum = 0;
  uint64_t samples = 0;

  /// There must be a sample.
  double mean() const { return static_cast<double>(sum) / static_cast<double>(samples) / kOne; }

  Similarities& operator+=(const Similarities& more) {
    sum += more.sum;
    samples += more.samples;
    return *this;
  }
};

/// Keeps the progress of an SM's warps, and samples how alike it is. See docs/wps.md.
class ProgressMeter {
 public:
  /// A prime, so that it falls in step with few loops and few numbers of warps.
  static constexpr int32_t kInstructionsPerSample = 61;

  ProgressMeter(uint32_t warps, uint32_t distance);

  /// The block's warps are adjacent. From `start` on, they are compared with all that have the
  /// same `launch`, which is below spec::kMaxGrids.
  void start_block(uint32_t first_warp, uint32_t warps, uint32_t launch, Cycle start);
  void end_block(uint32_t first_warp, uint32_t warps, Cycle now);

  uint32_t progress(uint32_t warp) const { return progress_[warp]; }

  /// Counts an issue. If this returns true, `sample` must follow.
  bool advance(uint32_t warp, uint32_t instructions) {
    progress_[warp] += instructions;
    until_sample_ -= static_cast<int32_t>(instructions);
    return until_sample_ < 0;
  }

  /// None if the warp is alone, and several if its operation was many instructions.
  Similarities sample(uint32_t warp, Cycle now);

 private:
  static constexpr uint32_t kNoLaunch = spec::kMaxGrids;
  static constexpr uint32_t kVectorWarps = 4;

  struct Start {
    Cycle cycle;
    uint32_t first_warp;
    uint32_t warps;
    uint32_t launch;
  };

  void admit_started(Cycle now);

  int32_t until_sample_ = kInstructionsPerSample / 2;
  uint32_t distance_;
  uint32_t vectors_;
  std::vector<Start> starts_;  // Those that lay ahead when last looked at.
  alignas(16) std::array<uint32_t, spec::kMaxWarps> progress_{};
  alignas(16) std::array<uint32_t, spec::kMaxWarps> launches_{};
  std::array<uint16_t, spec::kMaxGrids> warps_of_launch_{};
};

}  // namespace warpwise::timing
