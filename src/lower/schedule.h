#pragma once

#include <optional>

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Orders each block for a warp that issues in order: loads go early, and independent work fills
/// the wait for each result. It keeps to `registers`, or without them to the next count at which
/// an SM holds fewer warps.
void schedule(Routine& routine, const InstrFactory& factory, std::optional<int> registers);

/// Moves every load as far up as it can go, until a block holds `registers` values at once.
void hoist_loads_until(Routine& routine, const InstrFactory& factory, int registers);

}  // namespace warpwise::lower
