#pragma once

#include "passes/reconverge/hazards.h"
#include "passes/reconverge/reconverge.h"
#include "passes/reconverge/region.h"

namespace warpwise::passes {

/// The innermost of the region's loops around its point, which must repeat.
Loop loop_around_point(const Graph& graph, const Region& region);

/// Whether every trip of that loop passes the point.
bool is_merged_loop(const Graph& graph, const Region& region);

/// With a threshold, the lanes at the point go on without the others. Those must stop somewhere, in
/// place of the ordinary meeting point that the prediction conflicts with: after the inner loop in
/// a loop merge, and before the next trip in an iteration delay.
BlockList parking_for_threshold(const Graph& graph, const Region& region);

/// Whether some cycle of the region polls.
bool has_wait(const FlowGraph& graph, const Region& region, const Hazards& hazards);

/// Adds places until every cycle of the region that polls passes one, or the point. A lane that
/// waits for a stopped one then stops too, and the other gets its turn.
void add_parking_for_waits(const FlowGraph& graph, const Region& region, const Hazards& hazards,
                           BlockList& parking);

}  // namespace warpwise::passes
