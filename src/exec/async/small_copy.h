#pragma once

#include "exec/context.h"

namespace warpwise::exec {

/// Checks, performs and counts a cp.async, and leaves its footprint in the context.
void copy_to_shared(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context);

}  // namespace warpwise::exec
