#pragma once

#include <cstdint>
#include <vector>

namespace warpwise {

/// The successors of each node.
using Graph = std::vector<std::vector<uint32_t>>;

/// The strongly connected components that can be reached from node 0, in topological order. Each
/// starts with the node by which it was entered. Where the order is free, a node's later successors
/// come first.
std::vector<std::vector<uint32_t>> strong_components(const Graph& graph);

/// Whether control can go round inside a component.
bool is_cyclic(const Graph& graph, const std::vector<uint32_t>& component);

}  // namespace warpwise
