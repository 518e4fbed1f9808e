#pragma once

#include "exec/context.h"

namespace warpwise::exec {

/// Checks, performs and counts a kTexture, and leaves its footprint in the context. As on a GPU, it
/// need not see what its own launch has written.
void fetch_texture(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context);

}  // namespace warpwise::exec
