#pragma once

#include <span>
#include <vector>

#include "passes/placement/analysis/reach.h"
#include "passes/placement/arrays.h"

namespace warpwise::passes::analysis {

/// For each step, how its address differs between the lanes that run it together. No proof of
/// safety rests on this.
std::vector<AccessPattern> find_patterns(const KernelSteps& kernel, const FlowGraph& graph,
                                         std::span<const Reach> reaches);

}  // namespace warpwise::passes::analysis
