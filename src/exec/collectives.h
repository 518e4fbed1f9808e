#pragma once

#include "exec/block.h"

namespace warpwise::exec {

/// Performs a shuffle, vote, match or reduction if `lanes` include all the live lanes that they
/// name as members. Returns whether they did.
bool try_collective(const lower::Op& op, LaneMask lanes, Warp& warp, const Grid& grid);

/// Performs and unblocks those whose members have all arrived by now, perhaps on different paths
/// and at different places in the code.
void complete_collectives(Warp& warp, const Grid& grid);

}  // namespace warpwise::exec
