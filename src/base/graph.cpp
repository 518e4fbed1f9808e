#include "base/graph.h"

#include <algorithm>

namespace warpwise {

// Tarjan's algorithm, with an explicit stack: generated code has chains of many thousand blocks.
std::vector<std::vector<uint32_t>> strong_components(const Graph& graph) {
  constexpr uint32_t kUnseen = 0;
  constexpr uint32_t kPlaced = ~uint32_t{0};
  struct Visit {
    uint32_t node;
    uint32_t number;  // The node's place on `open`, from 1.
    size_t next_edge;
  };

  std::vector<std::vector<uint32_t>> components;
  std::vector<uint32_t> low(graph.size(), kUnseen);
  std::vector<uint32_t> open;
  std::vector<Visit> visits;
  const auto enter = [&](uint32_t node) {
    open.push_back(node);
    low[node] = static_cast<uint32_t>(open.size());
    visits.push_back({node, low[node], 0});
  };

  enter(0);
  while (!visits.empty()) {
    Visit& visit = visits.back();
    if (visit.next_edge < graph[visit.node].size()) {
      const uint32_t successor = graph[visit.node][visit.next_edge];
      if (low[successor] == kUnseen) {
        enter(successor);
      } else {
        low[visit.node] = std::min(low[visit.node], low[successor]);
        ++visit.next_edge;
      }
      continue;
    }
    if (low[visit.node] == visit.number) {
      components.emplace_back(open.begin() + visit.number - 1, open.end());
      for (const uint32_t node : components.back()) low[node] = kPlaced;
      open.resize(visit.number - 1);
    }
    visits.pop_back();
  }
  std::ranges::reverse(components);
  return components;
}

bool is_cyclic(const Graph& graph, const std::vector<uint32_t>& component) {
  return component.size() > 1 || std::ranges::count(graph[component[0]], component[0]) > 0;
}

}  // namespace warpwise
