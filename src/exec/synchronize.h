#pragma once

#include "exec/block.h"

namespace warpwise::exec {

// Each of these moves the warp on, or blocks `lanes` until the threads that they need arrive. They
// throw a Stop if that leaves the whole block blocked.

void arrive_at_barrier(LaneMask lanes, Warp& warp, const Grid& grid);
void arrive_at_collective(const lower::Op& op, LaneMask lanes, Warp& warp, const Grid& grid);
void use_cluster_barrier(const lower::Op& op, LaneMask lanes, Warp& warp, const Grid& grid);
void wait_to_reconverge(const lower::Op& op, Warp& warp, const Grid& grid);
void set_registers(const lower::Op& op, LaneMask lanes, Warp& warp, const Grid& grid);
/// Until a phase of an mbarrier ends, or they time out.
void suspend_lanes(LaneMask lanes, Warp& warp, const Grid& grid);
/// Blocks lanes at a matrix instruction. They run it again once their warp is whole, unless the
/// warp is among its block's `multiplying`.
void wait_for_matrix_lanes(LaneMask lanes, Warp& warp, const Grid& grid);
void exit_lanes(LaneMask lanes, Warp& warp, const Grid& grid);

}  // namespace warpwise::exec
