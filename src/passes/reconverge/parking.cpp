#include "passes/reconverge/parking.h"

#include <algorithm>
#include <ranges>

namespace warpwise::passes {
namespace {

bool lists(const BlockList& blocks, uint32_t block) {
  return std::ranges::find(blocks, block) != blocks.end();
}

}  // namespace

Loop loop_around_point(const Graph& graph, const Region& region) {
  Loop loop{.blocks = region.blocks, .depth = 0};
  for (;;) {
    std::vector<BlockList> cycles =
        cycles_among(graph, std::span(loop.blocks).subspan(loop.depth == 0 ? 0 : 1));
    const auto inner = std::ranges::find_if(
        cycles, [&](const BlockList& cycle) { return lists(cycle, region.point); });
    if (inner == cycles.end()) return loop;
    loop.blocks = std::move(*inner);
    ++loop.depth;
  }
}

bool is_merged_loop(const Graph& graph, const Region& region) {
  return is_on_every_trip(graph, loop_around_point(graph, region), region.point);
}

BlockList parking_for_threshold(const Graph& graph, const Region& region) {
  const Loop loop = loop_around_point(graph, region);
  if (!is_on_every_trip(graph, loop, region.point)) return {loop.header()};
  BlockSet passed(graph.size());
  for (const uint32_t block : loop.blocks) passed[block] = true;
  BlockList parking;
  for (const uint32_t block : loop.blocks) {
    for (const uint32_t successor : graph[block]) {
      if (region.holds(successor) && !passed[successor]) parking.push_back(successor);
      passed[successor] = true;
    }
  }
  return parking;
}

bool has_wait(const FlowGraph& graph, const Region& region, const Hazards& hazards) {
  const std::vector<BlockList> cycles = cycles_among(graph.successors(), region.blocks);
  return std::ranges::any_of(cycles | std::views::join,
                             [&](uint32_t block) { return hazards.polls(graph.blocks[block]); });
}

void add_parking_for_waits(const FlowGraph& graph, const Region& region, const Hazards& hazards,
                           BlockList& parking) {
  const Graph successors = graph.successors();
  std::vector<BlockList> open = {region.blocks};
  while (!open.empty()) {
    BlockList blocks = std::move(open.back());
    open.pop_back();
    std::erase_if(blocks,
                  [&](uint32_t block) { return block == region.point || lists(parking, block); });
    for (BlockList& cycle : cycles_among(successors, blocks)) {
      const auto polling = std::ranges::find_if(
          cycle, [&](uint32_t block) { return hazards.polls(graph.blocks[block]); });
      if (polling == cycle.end()) continue;
      parking.push_back(*polling);
      open.push_back(std::move(cycle));
    }
  }
}

}  // namespace warpwise::passes
