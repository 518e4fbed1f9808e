#pragma once

#include "exec/context.h"

namespace warpwise::exec {

/// Performs a kMatrixMove, a kProduct or a kGroupProduct, and moves the warp on. The lanes block
/// instead until the whole warp is there and, for the last, the whole warpgroup. The warp that
/// comes last then does the work of all four, and releases the others.
void use_matrices(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context);

}  // namespace warpwise::exec
