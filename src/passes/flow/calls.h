#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "passes/flow/flow_graph.h"

namespace warpwise::passes {

/// The function that a statement calls by name, or null.
const ptx::Function* callee_of(const ptx::Statement& statement, const ptx::Module& module);

/// Whether CUDA itself provides the function. None of those needs the warp together, or writes
/// through its arguments.
bool is_system_call(std::string_view name);

// For these two, each call must be alone in its block. After a Refusal, the graph is of no use.

/// Replaces a call with a copy of the callee's body, whose blocks get the next free numbers.
void inline_call(FlowGraph& graph, uint32_t site, const ptx::Function& callee);

/// Replaces the calls with one, after which each lane returns to where it came from. Returns the
/// block that holds it.
uint32_t merge_calls(FlowGraph& graph, std::span<const uint32_t> sites,
                     const ptx::Function& callee);

}  // namespace warpwise::passes
