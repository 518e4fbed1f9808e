#pragma once

#include <cstdint>
#include <vector>

#include "base/graph.h"
#include "lower/ir.h"

namespace warpwise::lower {

/// The shape of a routine that has been laid out.
class ControlFlow {
 public:
  explicit ControlFlow(const Routine& routine);

  /// Whether every path to `block` passes `first`.
  bool dominates(uint32_t first, uint32_t block) const {
    return rank_[block] - rank_[first] < dominated_[first];
  }

  Graph predecessors;
  /// The header of the innermost loop that each block is in, or kNoBlock.
  std::vector<uint32_t> loop;
  /// For a header, the block after the last that branches back to it.
  std::vector<uint32_t> loop_after;
  /// The first block that all paths forwards from each block share, or kNoBlock.
  std::vector<uint32_t> meeting;

 private:
  void find_loops();
  void find_meetings(const Routine& routine);
  void find_dominators();

  std::vector<uint32_t> rank_;       // In a depth-first walk of the dominator tree.
  std::vector<uint32_t> dominated_;  // The size of each block's part of that tree.
};

}  // namespace warpwise::lower
