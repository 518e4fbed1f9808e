#include "passes/flow/loops.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/loop_limits.h"

namespace warpwise::passes {

BlockSet reached_from(const Graph& graph, std::span<const uint32_t> sources,
                      const BlockSet& allowed) {
  BlockSet reached(graph.size());
  BlockList open(sources.begin(), sources.end());
  while (!open.empty()) {
    const uint32_t block = open.back();
    open.pop_back();
    for (const uint32_t successor : graph[block]) {
      if (reached[successor] || !allowed[successor]) continue;
      reached[successor] = true;
      open.push_back(successor);
    }
  }
  return reached;
}

std::vector<BlockList> cycles_among(const Graph& graph, std::span<const uint32_t> blocks) {
  // Node 0 leads to all the others.
  std::unordered_map<uint32_t, uint32_t> node_of;
  Graph part(blocks.size() + 1);
  for (const uint32_t block : blocks) {
    node_of[block] = part[0].emplace_back(static_cast<uint32_t>(part[0].size() + 1));
  }
  for (const uint32_t block : blocks) {
    for (const uint32_t successor : graph[block]) {
      const auto node = node_of.find(successor);
      if (node != node_of.end()) part[node_of[block]].push_back(node->second);
    }
  }
  std::vector<BlockList> cycles;
  for (BlockList& component : strong_components(part)) {
    if (!is_cyclic(part, component)) continue;
    for (uint32_t& node : component) node = blocks[node - 1];
    cycles.push_back(std::move(component));
  }
  return cycles;
}

LoopNest::LoopNest(const Graph& graph) : innermost(graph.size(), kNoNode) {
  LoopLimits limits;
  for (BlockList& component : strong_components(graph)) {
    if (is_cyclic(graph, component)) loops.push_back({std::move(component)});
  }
  for (uint32_t index = 0; index < loops.size(); ++index) {
    limits.count(loops[index].depth, loops[index].blocks.size());
    for (const uint32_t block : loops[index].blocks) innermost[block] = index;
    for (BlockList& cycle : cycles_among(graph, std::span(loops[index].blocks).subspan(1))) {
      loops.push_back({std::move(cycle), index, loops[index].depth + 1});
    }
  }
}

bool LoopNest::contains(uint32_t loop, uint32_t block) const {
  uint32_t around = innermost[block];
  while (around != kNoNode && around != loop) around = loops[around].parent;
  return around == loop;
}

bool is_on_every_trip(const Graph& graph, const Loop& loop, uint32_t block) {
  BlockSet others(graph.size());
  for (const uint32_t member : loop.blocks) others[member] = member != block;
  return !reached_from(graph, std::span(loop.blocks).first(1), others)[loop.header()];
}

}  // namespace warpwise::passes
