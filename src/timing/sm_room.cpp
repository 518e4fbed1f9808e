#include "timing/sm_room.h"

#include "base/bits.h"

namespace warpwise::timing {
namespace {

uint64_t registers_of(const exec::Grid& grid) {
  return round_up(uint64_t{grid.launch.registers} * kWarpSize, grid.gpu.sm.register_granule) *
         grid.warps_per_block;
}

}  // namespace

std::optional<uint32_t> SmRoom::take(const exec::Grid& grid) {
  const spec::Gpu& gpu = grid.gpu;
  if (blocks_ == gpu.sm.max_blocks || registers_ + registers_of(grid) > gpu.sm.registers ||
      shared_bytes_ + grid.shared_bytes > gpu.shared.bytes_per_sm) {
    return std::nullopt;
  }
  const uint32_t warps = grid.warps_per_block;
  uint32_t run = 0;
  for (uint32_t slot = 0; slot < gpu.sm.max_warps; ++slot) {
    run = slots_[slot] ? 0 : run + 1;
    if (run < warps) continue;
    const uint32_t first = slot + 1 - warps;
    slots_ |= slots_of(grid) << first;
    ++blocks_;
    registers_ += registers_of(grid);
    shared_bytes_ += grid.shared_bytes;
    return first;
  }
  return std::nullopt;
}

void SmRoom::give_back(const exec::Grid& grid, uint32_t first_warp) {
  slots_ &= ~(slots_of(grid) << first_warp);
  --blocks_;
  registers_ -= registers_of(grid);
  shared_bytes_ -= grid.shared_bytes;
}

}  // namespace warpwise::timing
