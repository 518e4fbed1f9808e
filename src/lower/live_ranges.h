#pragma once

#include <cstdint>
#include <vector>

#include "lower/ir.h"

namespace warpwise::lower {

/// Positions in a laid-out routine, with both ends included. An instruction reads at an even
/// position and writes at the next, so a result can take the slot of a source that dies there.
struct Interval {
  uint32_t begin = 0;
  uint32_t end = 0;
};

/// Where a register is in use, in order. A gap is a part of one block between the last read of one
/// value and the write of the next, as in an unrolled sum. It is empty if nothing mentions it.
using LiveRange = std::vector<Interval>;

std::vector<LiveRange> live_ranges(const Routine& routine);

/// The start or end of an interval.
struct RangeEvent {
  uint32_t position;
  bool starts;  // Ends come first, one position after their interval.
  uint32_t reg;
  uint32_t interval;

  auto operator<=>(const RangeEvent&) const = default;
};

std::vector<RangeEvent> in_order(const std::vector<LiveRange>& ranges);

/// The most 32-bit machine registers that are live at once.
uint32_t peak_pressure(const Routine& routine, const std::vector<RangeEvent>& events);

}  // namespace warpwise::lower
