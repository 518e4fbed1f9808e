#pragma once

#include <cstdint>

#include "exec/grid.h"
#include "exec/launch_result.h"
#include "timing/cycle.h"
#include "timing/memory/slice_group.h"

namespace warpwise::timing {

/// The blocks of a launch that run under --max-waves, and what they say of the rest.
///
/// A wave is as many blocks as the GPU holds at once. The first half of the waves warms the caches
/// and spreads the blocks out in time; the later ones set the pace of those that never run.
class WaveSample {
 public:
  /// `most_blocks` is WhatIf::blocks.
  WaveSample(const exec::Grid& grid, uint64_t most_blocks);

  /// The first so many blocks run: all of them, without a limit.
  uint64_t blocks() const { return blocks_; }
  /// The blocks that figures stand for, over those that run.
  double factor() const { return static_cast<double>(all_) / static_cast<double>(blocks_); }
  bool is_late(uint64_t block) const { return block >= early_waves_ * wave_; }

  /// The launch's `rank`th block to end, from 0, did so this long after the launch began.
  void note_end(uint64_t rank, Cycle elapsed);

  /// Makes the sample's figures those of the whole grid. `late` is the later waves' part of
  /// `sampled`.
  void extrapolate(exec::LaunchResult& result, exec::Timing& timing, const L2Counts& sampled,
                   const L2Counts& late) const;

 private:
  double cycles_per_wave(uint64_t sample_cycles) const;

  const exec::Grid& grid_;
  uint64_t all_;
  uint64_t wave_;
  uint64_t waves_;
  uint64_t early_waves_;
  uint64_t blocks_;
  // Sums of the end times in the last early wave, and in the last wave.
  uint64_t early_ends_ = 0;
  uint64_t last_ends_ = 0;
};

}  // namespace warpwise::timing
