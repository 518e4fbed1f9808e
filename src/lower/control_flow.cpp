#include "lower/control_flow.h"

#include <utility>

namespace warpwise::lower {

ControlFlow::ControlFlow(const Routine& routine)
    : predecessors(routine.blocks.size()),
      loop(routine.blocks.size(), kNoBlock),
      loop_after(routine.blocks.size()),
      meeting(routine.blocks.size(), kNoBlock),
      rank_(routine.blocks.size()),
      dominated_(routine.blocks.size(), 1) {
  for (uint32_t block = 0; block < routine.blocks.size(); ++block) {
    for (const uint32_t successor : routine.blocks[block].successors()) {
      predecessors[successor].push_back(block);
      if (successor <= block) loop_after[successor] = block + 1;
    }
  }
  find_loops();
  find_meetings(routine);
  find_dominators();
}

void ControlFlow::find_loops() {
  std::vector<uint32_t> open;
  for (uint32_t block = 0; block < loop.size(); ++block) {
    while (!open.empty() && loop_after[open.back()] <= block) open.pop_back();
    if (loop_after[block] != 0) open.push_back(block);
    if (!open.empty()) loop[block] = open.back();
  }
}

void ControlFlow::find_meetings(const Routine& routine) {
  for (auto block = static_cast<uint32_t>(meeting.size()); block-- > 0;) {
    bool first = true;
    uint32_t& met = meeting[block];
    for (uint32_t other : routine.blocks[block].successors()) {
      if (other <= block) continue;
      if (std::exchange(first, false)) met = other;
      while (met != other) {
        uint32_t& earlier = met < other ? met : other;
        earlier = meeting[earlier];
      }
    }
  }
}

// Layout puts a block's dominators before it.
void ControlFlow::find_dominators() {
  const auto count = static_cast<uint32_t>(predecessors.size());
  const std::vector<uint32_t> parent = immediate_dominators(reversed(predecessors));
  for (uint32_t block = count; block-- > 1;) dominated_[parent[block]] += dominated_[block];
  std::vector<uint32_t> ranked(count, 1);
  for (uint32_t block = 1; block < count; ++block) {
    rank_[block] = rank_[parent[block]] + ranked[parent[block]];
    ranked[parent[block]] += dominated_[block];
  }
}

}  // namespace warpwise::lower
