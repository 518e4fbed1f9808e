#include "passes/flow/reducible.h"

#include <algorithm>
#include <array>
#include <utility>

namespace warpwise::passes {
namespace {

/// A block of a cycle, and those outside that lead to it.
struct Door {
  uint32_t block;
  BlockList sources;
};

std::vector<Door> doors_of(const Graph& graph, const BlockList& cycle) {
  BlockSet is_outside = reached_from(graph, std::array{0U}, BlockSet(graph.size(), true));
  is_outside[0] = true;
  for (const uint32_t block : cycle) is_outside[block] = false;
  const Graph predecessors = reversed(graph);
  std::vector<Door> doors;
  for (const uint32_t block : cycle) {
    BlockList sources = predecessors[block];
    std::erase_if(sources, [&](uint32_t source) { return !is_outside[source]; });
    if (!sources.empty()) doors.push_back({block, std::move(sources)});
  }
  return doors;
}

/// A new header sends each lane on to the door that it came for. A lane that goes round finds its
/// choice set back to the first.
void add_header(FlowGraph& graph, const BlockList& cycle, const std::vector<Door>& doors) {
  const ptx::Operand choice = graph.new_register(ptx::Type::kB32, "door");
  const auto choosing = [&](int32_t value, uint32_t like, uint32_t next) {
    const uint32_t block = graph.add_steering(like, next);
    graph.emit(block, "mov.s32", {choice, integer(value)});
    return block;
  };
  std::vector<Case> cases;
  for (uint32_t door = 1; door < doors.size(); ++door) {
    cases.push_back(
        {static_cast<int32_t>(door), choosing(0, doors[door].block, doors[door].block)});
  }
  cases.push_back({0, doors[0].block});
  const uint32_t header = graph.add_dispatch(choice, cases);

  graph.redirect(cycle, doors[0].block, header);
  for (int32_t value = 0; const Door& door : doors) {
    graph.redirect(door.sources, door.block, choosing(value++, door.block, header));
  }
}

}  // namespace

void make_reducible(FlowGraph& graph, BlockList blocks) {
  std::vector<BlockList> open = {std::move(blocks)};
  while (!open.empty()) {
    const BlockList part = std::move(open.back());
    open.pop_back();
    for (BlockList& cycle : cycles_among(graph.successors(), part)) {
      const std::vector<Door> doors = doors_of(graph.successors(), cycle);
      if (doors.empty()) continue;
      if (doors.size() > 1) add_header(graph, cycle, doors);
      std::erase(cycle, doors[0].block);
      open.push_back(std::move(cycle));
    }
  }
}

}  // namespace warpwise::passes
