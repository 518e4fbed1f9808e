#include "base/graph.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace warpwise {
namespace {

std::vector<uint32_t> postorder(const Graph& graph) {
  std::vector<uint32_t> order;
  std::vector<bool> seen(graph.size());
  std::vector<std::pair<uint32_t, size_t>> visits = {{0, 0}};
  seen[0] = true;
  while (!visits.empty()) {
    const auto [node, edge] = visits.back();
    if (edge == graph[node].size()) {
      order.push_back(node);
      visits.pop_back();
      continue;
    }
    ++visits.back().second;
    if (const uint32_t successor = graph[node][edge]; !seen[successor]) {
      seen[successor] = true;
      visits.emplace_back(successor, 0);
    }
  }
  return order;
}

}  // namespace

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

Graph reversed(const Graph& graph) {
  Graph predecessors(graph.size());
  for (uint32_t node = 0; node < graph.size(); ++node) {
    for (const uint32_t successor : graph[node]) predecessors[successor].push_back(node);
  }
  return predecessors;
}

// The iteration of Cooper, Harvey and Kennedy.
std::vector<uint32_t> immediate_dominators(const Graph& graph) {
  const Graph predecessors = reversed(graph);
  std::vector<uint32_t> order = postorder(graph);
  std::vector<uint32_t> place(graph.size());
  for (uint32_t index = 0; index < order.size(); ++index) place[order[index]] = index;
  order.pop_back();

  std::vector<uint32_t> parents(graph.size(), kNoNode);
  parents[0] = 0;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const uint32_t node : std::views::reverse(order)) {
      uint32_t common = kNoNode;
      for (uint32_t other : std::views::reverse(predecessors[node])) {
        if (parents[other] == kNoNode) continue;
        if (common == kNoNode) common = other;
        while (common != other) {
          uint32_t& deeper = place[common] < place[other] ? common : other;
          deeper = parents[deeper];
        }
      }
      changed |= std::exchange(parents[node], common) != common;
    }
  }
  return parents;
}

uint32_t common_dominator(const std::vector<uint32_t>& parents, uint32_t first, uint32_t second) {
  std::vector<bool> dominates_first(parents.size());
  for (; !dominates_first[first]; first = parents[first]) dominates_first[first] = true;
  while (!dominates_first[second]) second = parents[second];
  return second;
}

bool is_cyclic(const Graph& graph, const std::vector<uint32_t>& component) {
  return component.size() > 1 || std::ranges::count(graph[component[0]], component[0]) > 0;
}

}  // namespace warpwise
