#pragma once

#include "exec/context.h"

namespace warpwise::exec {

/// The loads, stores, reductions and prefetches that go through a tensor map.
void copy_tensor(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context);

}  // namespace warpwise::exec
