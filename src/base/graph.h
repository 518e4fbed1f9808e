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

constexpr uint32_t kNoNode = ~uint32_t{0};

/// The predecessors of each node, in ascending order.
Graph reversed(const Graph& graph);

/// For each node, the last other one that all paths to it from node 0 pass. Node 0 has itself, and
/// a node that cannot be reached has kNoNode.
std::vector<uint32_t> immediate_dominators(const Graph& graph);

/// The last node that dominates both, given the result of immediate_dominators.
uint32_t common_dominator(const std::vector<uint32_t>& parents, uint32_t first, uint32_t second);

/// Whether control can go round inside a component.
bool is_cyclic(const Graph& graph, const std::vector<uint32_t>& component);

}  // namespace warpwise
