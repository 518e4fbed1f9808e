#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "passes/reconverge/reconverge.h"

namespace warpwise::passes {

/// Applies the hints `name` of one function, and removes them. With a `threshold` of 0, each has
/// its own. If one is refused, that is the only remark, and the module is as it was.
///
/// The function may move to the end of the module, after those that were inlined into it.
std::vector<Remark> apply_hint(ptx::Module& module, const std::string& function,
                               const std::string& name, uint32_t threshold, Steering steering);

}  // namespace warpwise::passes
