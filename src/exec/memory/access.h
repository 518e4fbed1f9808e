#pragma once

#include "exec/context.h"

namespace warpwise::exec {

/// Checks, performs and counts a load, store or atomic, and leaves its footprint in the context.
void access_memory(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context);

/// One byte at a generic address, as a lane sees it. The store buffer must be empty.
std::byte read_generic_byte(uint64_t address, const Warp& warp, unsigned lane, const Grid& grid);

}  // namespace warpwise::exec
