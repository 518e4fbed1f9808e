#pragma once

#include <span>

#include "exec/context.h"

namespace warpwise::exec {

/// Performs and counts the product `op` for one warp or a warpgroup. `running` is among them.
void multiply_matrices(const lower::Op& op, std::span<Warp> warps, const Warp& running,
                       Context& context);

}  // namespace warpwise::exec
