// Checks a preflow against the input's own arcs, and its value against Dinic's algorithm.
#pragma once

#include "max_flow_network.cuh"
#include "workload.cuh"

class Dinic {
 public:
  explicit Dinic(const Graph& graph) : out_(graph.nodes), source_(graph.source), sink_(graph.sink) {
    for (const Arc& arc : graph.arcs) {
      out_[arc.from].push_back(arcs_.size());
      arcs_.push_back({arc.to, static_cast<int64_t>(arc.weight)});
      out_[arc.to].push_back(arcs_.size());
      arcs_.push_back({arc.from, 0});
    }
  }

  int64_t value() {
    int64_t total = 0;
    while (find_levels()) total += blocking_flow();
    return total;
  }

 private:
  struct Residual {
    int to;
    int64_t room;
  };

  bool find_levels() {
    levels_.assign(out_.size(), -1);
    levels_[source_] = 0;
    std::vector<int> queue = {source_};
    for (size_t next = 0; next < queue.size(); ++next) {
      for (int arc : out_[queue[next]]) {
        const auto [to, room] = arcs_[arc];
        if (room == 0 || levels_[to] >= 0) continue;
        levels_[to] = levels_[queue[next]] + 1;
        queue.push_back(to);
      }
    }
    return levels_[sink_] >= 0;
  }

  int64_t blocking_flow() {
    std::vector<size_t> tried(out_.size());
    std::vector<int> path;
    for (int64_t total = 0;;) {
      const int node = path.empty() ? source_ : arcs_[path.back()].to;
      if (node == sink_) {
        int64_t amount = INT64_MAX;
        for (int arc : path) amount = std::min(amount, arcs_[arc].room);
        for (int arc : path) arcs_[arc].room -= amount, arcs_[arc ^ 1].room += amount;
        total += amount;
        path.clear();
      } else if (tried[node] < out_[node].size()) {
        const int arc = out_[node][tried[node]];
        const bool leads_on = arcs_[arc].room > 0 && levels_[arcs_[arc].to] == levels_[node] + 1;
        if (leads_on) path.push_back(arc);
        tried[node] += !leads_on;
      } else if (path.empty()) {
        return total;
      } else {
        levels_[node] = -1;
        path.pop_back();
      }
    }
  }

  std::vector<Residual> arcs_;  // Each is beside its reverse.
  std::vector<std::vector<int>> out_;
  std::vector<int> levels_;
  int source_, sink_;
};

// The net flow into each node. A link's flow is its arcs' capacity less its residual.
inline std::vector<int64_t> inflows(const Graph& graph, const Network& network, Faults& faults) {
  std::map<std::pair<int, int>, int64_t> flows;
  for (const Arc& arc : graph.arcs) {
    if (arc.from != arc.to) flows[{arc.from, arc.to}] += static_cast<int64_t>(arc.weight);
  }
  for (int node = 0; node < graph.nodes; ++node) {
    for (uint32_t index = network.first_link[node]; index < network.first_link[node + 1]; ++index) {
      const auto residual = static_cast<int64_t>(network.residuals[index]);
      faults.require(residual >= 0, "a flow is above its capacity");
      flows[{node, network.links[index].to}] -= residual;
    }
  }
  std::vector<int64_t> into(graph.nodes);
  for (const auto& [ends, flow] : flows) {
    const auto back = flows.find({ends.second, ends.first});
    faults.require(flow == (back == flows.end() ? 0 : -back->second),
                   "the flows of a link and its reverse differ");
    into[ends.second] += flow;
  }
  return into;
}

// Returns the value. The nodes of height below `graph.nodes` must be the sink's side of a cut.
inline int64_t check_preflow(const Graph& graph, const Network& network,
                             const std::vector<uint32_t>& heights, Faults& faults) {
  const std::vector<int64_t> into = inflows(graph, network, faults);
  for (int node = 0; node < graph.nodes; ++node) {
    if (node == graph.source || node == graph.sink) continue;
    faults.require(into[node] >= 0 && into[node] == static_cast<int64_t>(network.excesses[node]),
                   "flow was made or lost at a node");
  }
  const auto is_near_sink = [&](int node) { return heights[node] < network.nodes; };
  int64_t cut = 0;
  for (const Arc& arc : graph.arcs) {
    if (!is_near_sink(arc.from) && is_near_sink(arc.to)) cut += static_cast<int64_t>(arc.weight);
  }
  const int64_t value = into[graph.sink];
  faults.require(!is_near_sink(graph.source) && cut == value, "the cut is not a minimum cut");
  faults.require(value == Dinic(graph).value(), "Dinic's algorithm finds another value");
  return value;
}
