#pragma once

#include <string>

#include "exec/context.h"

namespace warpwise::exec {

/// Performs a kMbarrier operation, and moves the warp on or suspends lanes.
void use_mbarrier(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context);

/// An operation of a warp in another block.
void change_remote_mbarrier(const Message& message, Block& block, Context& context);

/// The signal that the warp's current operation is to give. Throws a Stop if there is no mbarrier
/// at that `offset` in the block.
Signal prepare_signal(Block& block, uint32_t offset, LaneMask lanes, const Warp& warp,
                      const Grid& grid);
/// `warp` started the copy, and may have moved on.
void deliver(const Signal& signal, Block& block, const Warp& warp, Context& context);

/// What the mbarrier at `address` still needs: "1 arrival and 16 bytes".
std::string lacking_at_mbarrier(const Block& block, uint32_t address);

/// Lets the warp's woken lanes go on. It may change the running path.
void resume_woken(Warp& warp);
/// Wakes all of its suspended lanes, whose waits fail.
void time_out(Warp& warp);

}  // namespace warpwise::exec
