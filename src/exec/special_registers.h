#pragma once

#include "alu/step.h"
#include "exec/block.h"

namespace warpwise::exec {

/// Any special register but the clocks.
void read_special(lower::Special special, LaneMask lanes, const Warp& warp, const Grid& grid,
                  uint32_t* to);
alu::Stepper special_stepper(lower::Special special, alu::SimdTarget target);

}  // namespace warpwise::exec
