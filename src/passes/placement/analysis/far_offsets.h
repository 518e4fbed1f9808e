#pragma once

#include <vector>

#include "passes/placement/analysis/origins.h"

namespace warpwise::passes::analysis {

/// For each node, whether it may hold 64 bits that come from memory, or anything made from them but
/// by cutting them to 32. Batched code keeps the distances between allocations in such values.
std::vector<bool> find_far_offsets(const KernelSteps& kernel, const Origins& origins);

}  // namespace warpwise::passes::analysis
