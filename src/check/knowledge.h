#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/bits.h"

namespace warpwise::check {

/// A stretch of one warp's run between two synchronisations, or one asynchronous operation. They
/// are numbered from 1 as they begin, so the numbers also serve as a clock.
using Segment = uint32_t;

/// What some lanes of some consecutive warps did before a segment began.
struct Cover {
  uint32_t first_warp = 0;
  uint32_t warps = 0;
  LaneMask lanes = 0;
  Segment until = 0;
};

/// Sets of accesses that happen before something, as nodes of a graph that only grows.
///
/// A vector clock would have an entry for each thread that ever took a lock. Here a union costs one
/// node, and a question searches only what is newer than the access that it is about.
class Knowledge {
 public:
  using Set = uint32_t;
  static constexpr Set kNothing = 0;

  Knowledge() { clear(); }
  /// No set may be used afterwards.
  void clear();

  Set with(Set set, const Cover& cover);
  Set join(Set first, Set second) {
    if (first == second || second == kNothing) return first;
    return first == kNothing ? second : join_distinct(first, second);
  }

  /// Where the search would be long, it answers yes: that can hide a race, but never invent one.
  bool includes(Set set, uint32_t warp, unsigned lane, Segment segment);

 private:
  /// Stands for each new set once there is no room for more.
  static constexpr Set kEverything = 1;

  struct Node {
    Cover cover;
    Set left = kNothing;
    Set right = kNothing;
    Segment newest = 0;  // Of its own cover and all below.
    uint32_t visit = 0;
  };

  struct Answer {
    Set set = kNothing;
    uint32_t warp = 0;
    LaneMask lanes = 0;
    Segment until = 0;
  };

  Set join_distinct(Set first, Set second);
  Set add(const Node& node);

  std::vector<Node> nodes_;
  std::vector<Set> queue_;
  uint32_t visit_ = 0;
  std::array<Answer, 256> answers_;
};

}  // namespace warpwise::check
