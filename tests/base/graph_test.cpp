#include "base/graph.h"

#include <doctest/doctest.h>

#include <random>

namespace warpwise {
namespace {

/// Whether each node can reach each other one in one step or more.
std::vector<std::vector<bool>> closure(const Graph& graph) {
  std::vector reaches(graph.size(), std::vector<bool>(graph.size()));
  for (size_t from = 0; from < graph.size(); ++from) {
    for (const uint32_t to : graph[from]) reaches[from][to] = true;
  }
  for (size_t via = 0; via < graph.size(); ++via) {
    for (std::vector<bool>& row : reaches) {
      for (size_t to = 0; to < graph.size(); ++to)
        row[to] = row[to] || (row[via] && reaches[via][to]);
    }
  }
  return reaches;
}

TEST_CASE("components are the sets of nodes that reach each other, in topological order") {
  std::mt19937 random(3);
  for (int trial = 0; trial < 300; ++trial) {
    Graph graph(1 + random() % 12);
    for (size_t edges = random() % (2 * graph.size() + 1); edges > 0; --edges) {
      const auto to = static_cast<uint32_t>(random() % graph.size());
      graph[random() % graph.size()].push_back(to);
    }
    const auto reaches = closure(graph);
    std::vector<int> place(graph.size(), -1);
    int next = 0;
    for (const std::vector<uint32_t>& component : strong_components(graph)) {
      REQUIRE(is_cyclic(graph, component) == reaches[component[0]][component[0]]);
      for (const uint32_t node : component) place[node] = next;
      ++next;
    }
    for (size_t from = 0; from < graph.size(); ++from) {
      REQUIRE((place[from] >= 0) == (from == 0 || reaches[0][from]));
      for (size_t to = 0; to < graph.size() && place[from] >= 0; ++to) {
        if (to != from)
          REQUIRE((place[from] == place[to]) == (reaches[from][to] && reaches[to][from]));
        if (reaches[from][to]) REQUIRE(place[from] <= place[to]);
      }
    }
  }
}

TEST_CASE("a chain of a million nodes does not overflow the stack") {
  Graph chain(1'000'000);
  for (uint32_t node = 0; node + 1 < chain.size(); ++node) chain[node] = {node + 1};
  CHECK(strong_components(chain).size() == chain.size());
}

}  // namespace
}  // namespace warpwise
