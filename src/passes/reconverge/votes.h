#pragma once

#include <cstdint>

#include "passes/reconverge/hazards.h"
#include "passes/reconverge/region.h"

namespace warpwise::passes {

/// Makes the lanes in a region wait for each other at its point, in plain PTX.
///
/// Every edge to the point, to a place of parking, or out of the region is cut. A lane that takes
/// one notes where it was going, and goes to a vote, which picks the lanes for the next round. This
/// is static deconfliction: a branch whose sides used to meet beyond the point now has the vote as
/// its post-dominator, so ptxas places no barrier that could conflict.
void steer_with_votes(FlowGraph& graph, Region region, uint32_t threshold, const Hazards& hazards);

}  // namespace warpwise::passes
