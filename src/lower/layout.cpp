#include "lower/layout.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/graph.h"
#include "base/loop_limits.h"

namespace warpwise::lower {
namespace {

void drop_unguarded_branches(Routine& routine) {
  for (Block& block : routine.blocks) {
    if (const Instr* branch = block.branch(); branch != nullptr && !branch->guard) {
      block.next = branch->op.target;
      block.jump_origin = branch->origin;
      block.code.pop_back();
    }
  }
}

void skip_empty_blocks(Routine& routine) {
  constexpr unsigned kMaxHops = 16;  // An endless loop can be all empty blocks.
  for (Block& block : routine.blocks) {
    // If the block has to jump for one that it fell into, that jump is still the pass's.
    if (block.next != kNoBlock && !block.has_written_jump()) {
      const Block& next = routine.blocks[block.next];
      if (next.code.empty() && next.jump_origin.steering) block.jump_origin = next.jump_origin;
    }
    block.retarget([&](uint32_t target) {
      for (unsigned hop = 0; hop < kMaxHops; ++hop) {
        const Block& there = routine.blocks[target];
        if (!there.code.empty() || there.next == kNoBlock) break;
        target = there.next;
      }
      return target;
    });
  }
}

/// A thread that has nothing left to do exits where it is, and nothing waits for it.
void exit_in_place(Routine& routine) {
  const auto only_exits = [&](uint32_t target) {
    const std::vector<Instr>& code = routine.blocks[target].code;
    return code.size() == 1 && code[0].op.kind == OpKind::kExit && !code[0].guard;
  };
  for (Block& block : routine.blocks) {
    if (const Instr* branch = block.branch(); branch != nullptr && only_exits(branch->op.target)) {
      block.code.back().op.kind = OpKind::kExit;
    }
  }
  for (Block& block : routine.blocks) {
    if (block.next == kNoBlock || !only_exits(block.next)) continue;
    if (block.branch() != nullptr || !block.cases.empty()) continue;
    const Instr exit = routine.blocks[block.next].code[0];
    block.code.push_back(exit);
    block.next = kNoBlock;
  }
}

/// Gives each case a block of its own, so that a switch never jumps backwards itself.
void separate_cases(Routine& routine) {
  const size_t count = routine.blocks.size();
  for (size_t index = 0; index < count; ++index) {
    std::map<uint32_t, uint32_t> stubs;
    std::vector<uint32_t> cases = routine.blocks[index].cases;
    for (uint32_t& target : cases) {
      const auto [stub, added] = stubs.try_emplace(target, routine.blocks.size());
      const Origin origin = routine.blocks[index].code.back().origin;
      if (added) routine.blocks.push_back({.next = target, .jump_origin = origin});
      target = stub->second;
    }
    routine.blocks[index].cases = std::move(cases);
  }
}

/// A range of places in the order.
struct LoopSpan {
  uint32_t begin;
  uint32_t end;
  uint32_t parent_end;
};

/// Orders the components of a region, then those of each loop once the edges to its header are cut.
/// Loops with several entries need no special case.
class BlockOrder {
 public:
  explicit BlockOrder(const Routine& routine)
      : routine_(routine), local_(routine.blocks.size(), kNoBlock) {
    std::vector<uint32_t> all(routine.blocks.size());
    for (uint32_t index = 0; index < all.size(); ++index) all[index] = index;
    place(all, 0);
  }

  std::vector<uint32_t> order;
  std::vector<LoopSpan> loops;

 private:
  Graph graph_of(const std::vector<uint32_t>& region) {
    for (uint32_t index = 1; index < region.size(); ++index) local_[region[index]] = index;
    Graph graph(region.size());
    for (uint32_t index = 0; index < region.size(); ++index) {
      for (const uint32_t successor : routine_.blocks[region[index]].successors()) {
        if (local_[successor] != kNoBlock) graph[index].push_back(local_[successor]);
      }
    }
    for (const uint32_t block : region) local_[block] = kNoBlock;
    return graph;
  }

  void place(const std::vector<uint32_t>& region, unsigned depth) {
    const Graph graph = graph_of(region);
    const auto region_end = static_cast<uint32_t>(order.size() + region.size());
    for (std::vector<uint32_t>& component : strong_components(graph)) {
      const bool loop = is_cyclic(graph, component);
      for (uint32_t& node : component) node = region[node];
      if (!loop) {
        order.push_back(component[0]);
        continue;
      }
      const auto begin = static_cast<uint32_t>(order.size());
      loops.push_back({begin, static_cast<uint32_t>(begin + component.size()), region_end});
      limits_.count(depth + 1, component.size());
      place(component, depth + 1);
    }
  }

  const Routine& routine_;
  std::vector<uint32_t> local_;
  LoopLimits limits_;
};

/// Where the ways out of a loop meet again. Code before that, such as the body of
/// `if (found) { ...; break; }`, runs in the iteration that reaches it, as it does on a GPU.
uint32_t meeting_point(const Routine& routine, const LoopSpan& loop) {
  std::set<uint32_t> ahead;
  const auto follow = [&](uint32_t block) {
    bool goes_on = false;
    for (const uint32_t successor : routine.blocks[block].successors()) {
      if (successor < loop.end || successor >= loop.parent_end) continue;
      goes_on = true;
      if (successor > block) ahead.insert(successor);
    }
    return goes_on;
  };
  for (uint32_t block = loop.begin; block < loop.end; ++block) follow(block);
  while (ahead.size() > 1) {
    const uint32_t first = ahead.extract(ahead.begin()).value();
    if (!follow(first)) return loop.end;
  }
  return ahead.empty() ? loop.end : *ahead.begin();
}

}  // namespace

void lay_out(Routine& routine) {
  drop_unguarded_branches(routine);
  skip_empty_blocks(routine);
  exit_in_place(routine);
  separate_cases(routine);

  const BlockOrder ordering(routine);
  std::vector<uint32_t> place(routine.blocks.size(), kNoBlock);
  std::vector<Block> blocks;
  for (const uint32_t index : ordering.order) {
    place[index] = static_cast<uint32_t>(blocks.size());
    blocks.push_back(std::move(routine.blocks[index]));
  }
  for (Block& block : blocks) block.retarget([&](uint32_t target) { return place[target]; });
  routine.blocks = std::move(blocks);

  for (const LoopSpan& loop : ordering.loops) {
    routine.blocks[loop.begin].loop_end = meeting_point(routine, loop);
  }
}

}  // namespace warpwise::lower
