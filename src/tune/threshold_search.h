#pragma once

#include <cstdint>
#include <functional>

namespace warpwise::tune {

/// The cycles of a trial at a threshold, or kTooSlow if it was stopped.
using CyclesAt = std::function<uint64_t(uint32_t threshold)>;
constexpr uint64_t kTooSlow = UINT64_MAX;
constexpr uint32_t kFirstThreshold = 16;

/// A threshold from 1 to 32 that is within a percent or two of the fastest, if the cycles have one
/// valley. None is tried twice. It gives up early if the first few are far above `to_beat`.
uint32_t search_threshold(const CyclesAt& cycles_at, uint64_t to_beat);

}  // namespace warpwise::tune
