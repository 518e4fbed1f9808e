#include "passes/reconverge/barriers.h"

#include <algorithm>

#include "base/bits.h"
#include "ptx/marker.h"

namespace warpwise::passes {
namespace {

/// The first block that all paths from `blocks` to the function's end share, or kNoNode.
uint32_t common_post_dominator(const Graph& graph, const BlockList& blocks) {
  // Node 0 is the end, and node n + 1 is block n.
  Graph backwards(graph.size() + 1);
  for (uint32_t block = 0; block < graph.size(); ++block) {
    if (graph[block].empty()) backwards[0].push_back(block + 1);
    for (const uint32_t successor : graph[block]) backwards[successor + 1].push_back(block + 1);
  }
  const std::vector<uint32_t> parents = immediate_dominators(backwards);
  uint32_t common = kNoNode;
  for (const uint32_t block : blocks) {
    if (parents[block + 1] == kNoNode) continue;
    common = common == kNoNode ? block + 1 : common_dominator(parents, common, block + 1);
  }
  return common == kNoNode || common == 0 ? kNoNode : common - 1;
}

/// Puts the markers on the edges from `sources` to `target`.
void mark_edges(FlowGraph& graph, const BlockList& sources, uint32_t target,
                const std::vector<ptx::Marker>& markers) {
  const uint32_t added = graph.add_steering(target, target);
  for (const ptx::Marker& marker : markers) {
    graph.blocks[added].code.emplace_back(ptx::declaration_of(marker));
  }
  graph.redirect(sources, target, added);
}

void mark_beginning(FlowGraph& graph, uint32_t block, const ptx::Marker& marker) {
  std::vector<ptx::Statement>& code = graph.blocks[block].code;
  code.emplace(code.begin(), ptx::declaration_of(marker));
}

}  // namespace

void steer_with_barriers(FlowGraph& graph, const Region& region, uint32_t threshold) {
  using Kind = ptx::Marker::Kind;
  BlockList ways_out = region.exits;
  if (!region.repeats) ways_out.push_back(region.point);
  const uint32_t after = common_post_dominator(graph.successors(), ways_out);
  const std::string speculative = graph.new_name("point");
  const std::string ordinary = graph.new_name("end");

  std::vector<ptx::Marker> joins = {{Kind::kJoin, 0, speculative}};
  if (after != kNoNode && !region.is_entered_at(after)) {
    joins.push_back({Kind::kJoin, 0, ordinary});
    mark_beginning(graph, after, {Kind::kWait, 0, ordinary});
  }
  for (const uint32_t entry : region.entries) mark_edges(graph, region.sources, entry, joins);
  for (const uint32_t exit : region.exits) {
    mark_edges(graph, region.blocks, exit, {{Kind::kCancel, 0, speculative}});
  }
  if (region.repeats) mark_beginning(graph, region.point, {Kind::kJoin, 0, speculative});
  mark_beginning(graph, region.point,
                 {Kind::kWait, threshold < kWarpSize ? threshold : 0, speculative});
}

}  // namespace warpwise::passes
