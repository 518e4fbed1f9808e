#pragma once

#include <string>

#include "cuda/graph/graph.h"

namespace warpwise::cuda::graph {

/// Writes the graph in Graphviz's language. `flags` are cudaGraphDebugDotFlags.
void write_dot(const Graph& graph, const std::string& path, unsigned flags);

}  // namespace warpwise::cuda::graph
