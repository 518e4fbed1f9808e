#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "passes/placement/analysis/reach.h"

namespace warpwise::passes::analysis {

/// For each step, whether its result may reach an address, a branch or the guard of an access:
/// through registers, or through memory.
std::vector<bool> find_steering(const KernelSteps& kernel, std::span<const Reach> reaches);

/// For each step, the round trips to memory that its block makes before it can start. With
/// `behind_stores`, a coherent load also waits for the stores before it that it might overlap.
std::vector<uint32_t> find_depths(const KernelSteps& kernel, std::span<const Reach> reaches,
                                  bool behind_stores);

}  // namespace warpwise::passes::analysis
