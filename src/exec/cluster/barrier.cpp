#include "exec/cluster/barrier.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "exec/stop.h"

namespace warpwise::exec {
namespace {

bool has_arrived(const Warp& warp) { return (warp.paths.live() & ~warp.cluster_arrived) == 0; }

void count_block(Block& block) {
  Cluster& cluster = *block.cluster;
  const RankMask own = RankMask{1} << block.rank;
  if (std::ranges::all_of(block.warps, [](const Warp& warp) { return warp.paths.live() == 0; })) {
    cluster.blocks[block.rank] = nullptr;
    cluster.live &= ~own;
    cluster.untold &= ~own;
  } else if ((cluster.untold & own) == 0 && std::ranges::all_of(block.warps, has_arrived)) {
    cluster.arrived |= own;
  }
  if ((cluster.live & ~cluster.arrived) != 0) return;
  cluster.arrived = 0;
  cluster.untold = cluster.live;
  if (cluster.timed) {
    cluster.unposted = cluster.live;
    return;
  }
  for (const unsigned rank : SetBits(cluster.live)) open_cluster_barrier(*cluster.blocks[rank]);
}

}  // namespace

void arrive_in_cluster(LaneMask lanes, Warp& warp, const Grid& grid) {
  if (const LaneMask again = lanes & warp.cluster_arrived; again != 0) {
    stop_thread(Outcome::kIllegalInstruction, grid, warp, lowest_bit(again),
                "arrives at the cluster's barrier twice in one phase. Wait there in between");
  }
  warp.cluster_arrived |= lanes;
  warp.cluster_passed &= ~lanes;
  warp.spin.moved_on = true;
  if (has_arrived(warp)) count_block(*warp.block);
}

LaneMask wait_in_cluster(LaneMask lanes, Warp& warp) {
  const LaneMask early = lanes & ~warp.cluster_passed;
  warp.cluster_passed &= ~lanes;
  warp.cluster_waiting |= early;
  return early;
}

void leave_cluster(Warp& warp) {
  if (has_arrived(warp)) count_block(*warp.block);
}

void open_cluster_barrier(Block& block) {
  block.cluster->untold &= ~(RankMask{1} << block.rank);
  for (Warp& warp : block.warps) {
    const LaneMask arrived = std::exchange(warp.cluster_arrived, 0);
    const LaneMask freed = arrived & warp.cluster_waiting;
    warp.cluster_passed |= arrived & ~freed;
    if (freed == 0) continue;
    warp.cluster_waiting &= ~freed;
    warp.woken |= freed;
    warp.spin.moved_on = true;
    block.woken |= warp.bit();
  }
}

bool waits_in_cluster(const Block& block) {
  return block.woken != 0 || std::ranges::any_of(block.warps, &Warp::cluster_waiting);
}

void check_cluster_can_run(const Cluster& cluster, const Grid& grid) {
  if (cluster.live == 0 || cluster.untold != 0) return;
  std::vector<Block*> blocks;
  for (const unsigned rank : SetBits(cluster.live)) {
    Block* const block = blocks.emplace_back(cluster.blocks[rank]);
    if ((block->runnable | block->suspended | block->woken) != 0) return;
  }
  throw stop_with_warps(Outcome::kDeadlock,
                        "deadlock: every thread of a cluster waits for another that cannot come",
                        grid, blocks);
}

}  // namespace warpwise::exec
