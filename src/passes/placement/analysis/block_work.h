#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "passes/placement/analysis/reach.h"
#include "passes/placement/arrays.h"

namespace warpwise::passes::analysis {

/// For each block. It follows src/lower roughly, which a user's binary does not hold.
std::vector<BlockWork> estimate_work(const KernelSteps& kernel, std::span<const Reach> reaches,
                                     uint32_t blocks);

}  // namespace warpwise::passes::analysis
