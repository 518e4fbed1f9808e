#pragma once

#include "exec/block.h"

namespace warpwise::exec {

/// printf, a failed assert, malloc, free or a call of the device runtime, for each of `lanes` in
/// turn.
void call_service(const lower::Op& op, LaneMask lanes, Warp& warp, const Grid& grid);

}  // namespace warpwise::exec
