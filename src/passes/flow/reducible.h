#pragma once

#include "passes/flow/flow_graph.h"
#include "passes/flow/loops.h"

namespace warpwise::passes {

/// Gives each cycle among `blocks` one entry, at two steering instructions a trip. In a cycle with
/// several, ptxas 13.0 places no convergence barrier, not even before a `vote.sync`.
///
/// The entry that a walk from the first of `blocks` finds first stays the cheapest.
void make_reducible(FlowGraph& graph, BlockList blocks);

}  // namespace warpwise::passes
