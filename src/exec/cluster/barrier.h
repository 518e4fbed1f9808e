#pragma once

#include "exec/block.h"

// barrier.cluster. A phase ends when every thread of the cluster has arrived or exited.
namespace warpwise::exec {

void arrive_in_cluster(LaneMask lanes, Warp& warp, const Grid& grid);
/// Returns those of `lanes` that must block, since their phase has not ended.
LaneMask wait_in_cluster(LaneMask lanes, Warp& warp);
/// After lanes of the warp have exited.
void leave_cluster(Warp& warp);

/// Tells the block that the phase has ended. Its waiting lanes become `woken`.
void open_cluster_barrier(Block& block);

/// Whether lanes of the block wait at the barrier, or have just been let go.
bool waits_in_cluster(const Block& block);
/// Throws a Stop if no thread of the cluster can ever run again.
void check_cluster_can_run(const Cluster& cluster, const Grid& grid);

}  // namespace warpwise::exec
