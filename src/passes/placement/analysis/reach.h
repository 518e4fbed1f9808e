#pragma once

#include <cstdint>
#include <vector>

#include "passes/placement/analysis/origins.h"

namespace warpwise::passes::analysis {

/// Where an access may fall.
struct Reach {
  std::vector<uint32_t> roots;  // Parameters and variables: never a fixed one.
  Roots others;                 // The fixed ones. kLoadedRoot stands for anywhere at all.
  bool has_far_offset = false;  // It is unknown for that reason, and starts from its roots.

  bool is_unknown() const { return others[kLoadedRoot]; }
  bool is_one_array() const { return roots.size() == 1 && others.none(); }
  bool may_be_off_chip() const { return !roots.empty() || is_unknown() || others[kHeapRoot]; }
};

/// For each step. It assumes only that a pointer plus an integer stays in its allocation, unless
/// the integer was made from that pointer or from 64 bits of memory. Where either of two words
/// could be the pointer, it may choose by their use or their declared type: the wrong one points to
/// no allocation at launch.
std::vector<Reach> find_reaches(const KernelSteps& kernel, const Origins& origins,
                                const ptx::Function& function);

}  // namespace warpwise::passes::analysis
