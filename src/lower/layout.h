#pragma once

#include "lower/ir.h"

namespace warpwise::lower {

/// Puts the reachable blocks in topological order, with each loop in one piece, and sets the
/// `loop_end` of each loop's header.
///
/// This order is what reconverges a warp: of its paths, the one that is earliest always runs, so
/// paths meet at the first block that they have in common. Afterwards every branch is guarded, and
/// only a branch or a `next` can go backwards.
void lay_out(Routine& routine);

}  // namespace warpwise::lower
