#pragma once

#include <cstdint>

#include "passes/flow/flow_graph.h"
#include "passes/reconverge/region.h"

namespace warpwise::passes {

/// Makes the lanes in a region wait for each other at its point, with convergence barriers.
///
/// A lane joins as it enters, waits at the point, rejoins if it can come again, and cancels as it
/// leaves. A second barrier gathers the warp after the region. Deconfliction is dynamic, and the
/// simulator's: a lane that waits at the point is not waited for at any ordinary meeting point.
void steer_with_barriers(FlowGraph& graph, const Region& region, uint32_t threshold);

}  // namespace warpwise::passes
