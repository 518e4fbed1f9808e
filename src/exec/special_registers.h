#pragma once

#include "exec/block.h"

namespace warpwise::exec {

/// Any special register but the clocks.
void read_special(lower::Special special, LaneMask lanes, const Warp& warp, const Grid& grid,
                  uint32_t* to);

}  // namespace warpwise::exec
