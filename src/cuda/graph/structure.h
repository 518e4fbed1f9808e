#pragma once

#include <optional>
#include <span>

#include "cuda/graph/graph.h"

// The nodes whose rules reach beyond themselves: to other nodes, or to other graphs.

namespace warpwise::cuda::graph {

/// Sets `parameters.dptr`.
Node& add_allocation(Graph& graph, std::span<const Edge> dependencies,
                     cudaMemAllocNodeParams& parameters);
Node& add_free(Graph& graph, std::span<const Edge> dependencies, const void* pointer);
/// Its pointers last as long as the node.
cudaMemAllocNodeParams allocation_parameters(const Node& node);
void* freed_pointer(const Node& node);

/// Throws a Refusal for a graph that CUDA does not clone.
std::unique_ptr<Graph> clone(const Graph& graph);
Node& add_child(Graph& graph, std::span<const Edge> dependencies,
                const cudaChildGraphNodeParams& parameters);
void replace_child(Node& node, const cudaChildGraphNodeParams& parameters);

cudaGraphConditionalHandle add_condition(Graph& graph, std::optional<uint32_t> default_value);
/// Sets `parameters.phGraph_out`.
Node& add_conditional(Graph& graph, std::span<const Edge> dependencies,
                      cudaConditionalNodeParams& parameters);
/// Whether a node of the graph, or of one that it holds, tests it.
bool uses(const Graph& graph, const device::Condition& condition);

}  // namespace warpwise::cuda::graph
