#pragma once

#include <span>
#include <string>

#include "passes/placement/analysis/reach.h"

// What rules out placing a kernel. Each obstacle_in function gives the reason, or an empty string.

namespace warpwise::passes::analysis {

/// In its directives and variables. `alone` is as whole_kernel gives it, and `graph` is its body.
std::string obstacle_in_declarations(const ptx::Module& alone);

/// In an instruction, wherever its addresses point. `module` is the program's.
std::string obstacle_in_code(const Step& step, const KernelSteps& kernel,
                             const ptx::Module& module);

/// In where an access falls. `steers` is as find_steering gives it.
std::string obstacle_in_access(const Step& step, const Reach& reach, const Origins& origins,
                               const Roots& swapped, bool steers);

/// The arrays with a compare-and-swap. A loop on one is an atomic made by hand, and no wait: a lock
/// would need a fence too.
Roots find_swapped(const KernelSteps& kernel, std::span<const Reach> reaches);

}  // namespace warpwise::passes::analysis
