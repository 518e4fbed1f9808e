#include "timing/progress_meter.h"

#include <algorithm>
#include <cstdlib>

#include "base/bits.h"

namespace warpwise::timing {

ProgressMeter::ProgressMeter(uint32_t warps, uint32_t distance)
    : distance_(distance), vectors_(divide_up(warps, kVectorWarps)) {
  launches_.fill(kNoLaunch);
}

void ProgressMeter::start_block(uint32_t first_warp, uint32_t warps, uint32_t launch, Cycle start) {
  std::fill_n(progress_.begin() + first_warp, warps, 0);
  starts_.push_back({start, first_warp, warps, launch});
}

void ProgressMeter::admit_started(Cycle now) {
  std::erase_if(starts_, [&](const Start& start) {
    if (start.cycle > now) return false;
    std::fill_n(launches_.begin() + start.first_warp, start.warps, start.launch);
    warps_of_launch_[start.launch] += start.warps;
    return true;
  });
}

void ProgressMeter::end_block(uint32_t first_warp, uint32_t warps, Cycle now) {
  admit_started(now);
  warps_of_launch_[launches_[first_warp]] -= warps;
  std::fill_n(launches_.begin() + first_warp, warps, kNoLaunch);
}

Similarities ProgressMeter::sample(uint32_t warp, Cycle now) {
  uint64_t samples = 0;
  for (; until_sample_ < 0; until_sample_ += kInstructionsPerSample) ++samples;
  if (!starts_.empty()) admit_started(now);

  const uint32_t launch = launches_[warp];
  const uint64_t others = warps_of_launch_[launch] - 1U;
  if (others == 0) return {};

  // Whole vectors and no branch, so that the compiler makes SIMD code of it.
  const uint32_t own = progress_[warp];
  const size_t warps = size_t{vectors_} * kVectorWarps;
  uint32_t apart = 0;
  for (size_t other = 0; other < warps; ++other) {
    const auto gap = static_cast<uint32_t>(std::abs(static_cast<int32_t>(progress_[other] - own)));
    apart += std::min(gap, distance_) & -static_cast<uint32_t>(launches_[other] == launch);
  }
  const uint64_t most = others * distance_;
  return {samples * ((most - apart) * Similarities::kOne / most), samples};
}

}  // namespace warpwise::timing
