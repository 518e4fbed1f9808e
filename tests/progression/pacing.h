#pragma once

#include "timing/measure.h"

namespace warpwise::test {

/// SMs of one sub-core, so that the test's scheduler orders all their warps.
inline Setup paced(std::vector<std::string> overrides = {}, unsigned threads = 1) {
  overrides.insert(overrides.begin(), {"sm.subcores=1", "sm.scheduler=" PACING_SCHEDULER});
  return timed(std::move(overrides), threads);
}

/// Each warp issues eight instructions a round.
inline std::string busy_loop(unsigned rounds) {
  return text(
      "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, {}; {} @%p0 bra again;",
      rounds, repeat("add.rn.f32 %f0, %f0, %f0;", 5));
}

}  // namespace warpwise::test
