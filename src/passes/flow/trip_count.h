#pragma once

#include <cstdint>
#include <optional>

#include "passes/flow/flow_graph.h"
#include "passes/flow/loops.h"

namespace warpwise::passes {

/// For a loop that compares a counter with a number, and whose counter starts at a number and moves
/// by a fixed step. It can be one off, so it is fit only for estimates.
std::optional<uint64_t> constant_trips(const FlowGraph& graph, const Loop& loop);

}  // namespace warpwise::passes
