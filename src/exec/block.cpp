#include "exec/block.h"

#include <cstring>
#include <utility>

namespace warpwise::exec {
namespace {

uint32_t first_bits(uint64_t count) { return count >= 32 ? ~0U : (1U << count) - 1; }

}  // namespace

void Block::start(const Grid& grid, uint64_t number, const Seat& place,
                  std::shared_ptr<Cluster> with) {
  if (Share* const share = grid.environment.share) number = share->block_number(number);
  index = grid.block_index(number);
  rank = with ? static_cast<uint32_t>(number % grid.cluster.count()) : 0;
  shared_base = grid.shared_base(rank);
  cluster = std::move(with);
  if (!cluster && grid.program.has_cluster_barrier) cluster = std::make_shared<Cluster>(1, false);
  if (cluster) cluster->blocks[rank] = this;
  seat = place;
  live = runnable = first_bits(grid.warps_per_block);
  released = suspended = woken = resizing = multiplying = 0;
  spare_registers = 0;
  barriers = {};

  const size_t register_bytes = grid.program.register_layout.bytes();
  shared = seat.state + grid.warps_per_block * register_bytes;
  // A GPU leaves the last block's data here. Zeros keep a program that reads it the same in every
  // mode, whichever block came before.
  std::memset(shared, 0, grid.shared_bytes);

  warps.resize(grid.warps_per_block);
  for (uint32_t each = 0; each < warps.size(); ++each) {
    Warp& warp = warps[each];
    warp.paths.start(first_bits(grid.launch.block.count() - uint64_t{each} * kWarpSize));
    warp.registers = {seat.state + each * register_bytes, grid.constants(rank)};
    warp.block = this;
    warp.index = each;
    warp.local = seat.stack + size_t{each} * kWarpSize * grid.local_bytes;
    warp.spin = {};
    warp.suspended = warp.woken = warp.copies_in_flight = 0;
    warp.awaited = 0;
    warp.traced = false;
    warp.cluster_arrived = warp.cluster_passed = warp.cluster_waiting = 0;
    warp.owned_registers = round_up(grid.launch.registers, lower::kRegisterStep);
  }
}

}  // namespace warpwise::exec
