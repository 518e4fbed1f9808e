#include "passes/reconverge/region.h"

#include <algorithm>
#include <array>

namespace warpwise::passes {
namespace {

void add_once(BlockList& list, uint32_t block) {
  if (std::ranges::find(list, block) == list.end()) list.push_back(block);
}

}  // namespace

Region::Region(const Graph& graph, std::span<const uint32_t> starts, uint32_t meeting_point)
    : point(meeting_point), inside(graph.size()) {
  BlockSet not_start(graph.size(), true);
  for (const uint32_t start : starts) not_start[start] = false;
  const BlockSet joined = reached_from(graph, starts, not_start);
  if (!joined[point]) return;
  inside = reached_from(reversed(graph), std::array{point}, joined);
  repeats = inside[point];
  find_borders(graph);
  if (!repeats) return;

  // The code before the loops needs no steering, if it leads into them at one place.
  Region loops = *this;
  loops.inside = reached_from(graph, std::array{point}, inside);
  loops.find_borders(graph);
  if (loops.entries.size() == 1) *this = std::move(loops);
}

void Region::include_point(const Graph& graph) {
  inside[point] = true;
  find_borders(graph);
}

void Region::find_borders(const Graph& graph) {
  blocks = sources = entries = exits = {};
  for (const BlockList& component : strong_components(graph)) {
    for (const uint32_t block : component) {
      if (inside[block]) blocks.push_back(block);
      for (const uint32_t successor : graph[block]) {
        if (inside[block] && !is_entered_at(successor)) add_once(exits, successor);
        if (inside[block] || !is_entered_at(successor)) continue;
        add_once(sources, block);
        add_once(entries, successor);
      }
    }
  }
  // Loops among the blocks then get the header that they have in the source.
  std::ranges::stable_partition(
      blocks, [&](uint32_t block) { return std::ranges::count(entries, block) > 0; });
}

}  // namespace warpwise::passes
