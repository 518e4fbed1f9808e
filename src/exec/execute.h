#pragma once

#include "exec/context.h"

namespace warpwise::exec {

/// The lanes of the running path that pass the operation's guard.
inline LaneMask enabled_lanes(const lower::Op& op, const Warp& warp) {
  return warp.paths.active() & (warp.registers.predicate(op.guard) ^ op.guard_flip);
}

inline void count_execution(Counts& counts, unsigned threads) {
  ++counts.warp_instructions;
  counts.thread_instructions += threads;
}

/// Performs `op`, which is the warp's next, on `lanes`, which are not none, and moves the warp on.
/// Returns whether the warp is spinning, and had better let others run. Throws a Stop on a fault.
///
/// A kService operation calls the environment's services, so no other warp may be running then.
bool execute(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context);

/// How long a kSleep operation asks to sleep.
uint64_t sleep_cycles(const lower::Op& op, LaneMask lanes, const Warp& warp, const Grid& grid);

}  // namespace warpwise::exec
