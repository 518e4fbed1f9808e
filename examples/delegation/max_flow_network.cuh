// The residual network on the host, and global relabelling.
#pragma once

#include <map>

#include "graph.cuh"

struct alignas(8) Link {
  uint32_t to;
  uint32_t reverse;  // The link that runs back.
};

// All arcs between two nodes, either way, become one pair of links.
struct Network {
  uint32_t nodes, source, sink;
  std::vector<uint32_t> first_link;
  std::vector<Link> links;
  std::vector<uint64_t> residuals, excesses;

  // It starts with the source's arcs full.
  explicit Network(const Graph& graph)
      : nodes(graph.nodes),
        source(graph.source),
        sink(graph.sink),
        first_link(nodes + 1),
        excesses(nodes) {
    std::map<std::pair<uint32_t, uint32_t>, uint64_t> capacities;
    for (const Arc& arc : graph.arcs) {
      if (arc.from == arc.to || arc.weight == 0) continue;
      capacities[{arc.from, arc.to}] += static_cast<uint64_t>(arc.weight);
      capacities.try_emplace({arc.to, arc.from});
    }
    for (const auto& [ends, capacity] : capacities) {
      ++first_link[ends.first + 1];
      links.push_back({ends.second, 0});
      residuals.push_back(capacity);
    }
    for (uint32_t node = 0; node < nodes; ++node) first_link[node + 1] += first_link[node];
    // Links are sorted by both ends, so those into a node come in the order of its own.
    std::vector<uint32_t> next = first_link;
    for (Link& link : links) link.reverse = next[link.to]++;
    for (uint32_t index = first_link[source]; index < first_link[source + 1]; ++index) {
      excesses[links[index].to] = residuals[index];
      residuals[links[index].reverse] += std::exchange(residuals[index], 0);
    }
  }

  // Each node's distance to the sink, or `nodes` if it cannot get there.
  std::vector<uint32_t> exact_heights() const {
    std::vector<uint32_t> heights(nodes, nodes), queue = {sink};
    heights[sink] = 0;
    for (size_t next = 0; next < queue.size(); ++next) {
      const uint32_t node = queue[next];
      for (uint32_t index = first_link[node]; index < first_link[node + 1]; ++index) {
        const auto [from, link] = links[index];
        if (heights[from] != nodes || residuals[link] == 0) continue;
        heights[from] = heights[node] + 1;
        queue.push_back(from);
      }
    }
    return heights;
  }

  bool has_active_node(const std::vector<uint32_t>& heights) const {
    for (uint32_t node = 0; node < nodes; ++node) {
      if (node != sink && excesses[node] > 0 && heights[node] < nodes) return true;
    }
    return false;
  }
};
