#pragma once

#include <span>

#include "exec/context.h"

namespace warpwise::exec {

/// Checks, performs and counts a load, store or atomic, and leaves its footprint in the context.
void access_memory(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context);

/// Mapped global memory, as this SM sees it.
void read_global(uint64_t address, std::span<std::byte> to, const Context& context);

/// One byte at a generic address, as a lane sees it. The store buffer must be empty.
std::byte read_generic_byte(uint64_t address, const Warp& warp, unsigned lane, const Grid& grid);

}  // namespace warpwise::exec
