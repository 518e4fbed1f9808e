#include "exec/matrix/matrices.h"

#include "base/error.h"
#include "exec/matrix/multiply.h"
#include "exec/matrix/shared_tiles.h"
#include "exec/stop.h"
#include "exec/synchronize.h"

namespace warpwise::exec {
namespace {

/// One thread may tell a producer that the whole warpgroup has read its inputs, so no warp may get
/// ahead of the others' reads.
void arrive_at_group_product(const lower::Op& op, Warp& warp, Context& context) {
  Block& block = *warp.block;
  const WarpMask others = warpgroup_of(warp) & ~warp.bit();
  if ((block.multiplying & others) != others) {
    block.multiplying |= warp.bit();
    return wait_for_matrix_lanes(kAllLanes, warp, context.grid);
  }
  for (const unsigned index : SetBits(others)) {
    if (block.warps[index].paths.blocked()[0].pc == warp.paths.pc()) continue;
    stop_thread(Outcome::kIllegalInstruction, context.grid, warp, 0,
                text("is at one wgmma while warp {} of its warpgroup is at another", index));
  }
  multiply_matrices(
      op, std::span(block.warps).subspan(lowest_bit(warpgroup_of(warp)), lower::kWarpgroupWarps),
      warp, context);
  for (const unsigned index : SetBits(others)) block.warps[index].paths.unblock(kAllLanes);
  block.multiplying &= ~others;
  block.runnable |= others;
  block.released |= others;
  warp.paths.advance();
}

}  // namespace

void use_matrices(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context) {
  if (lanes != kAllLanes) [[unlikely]] {
    if (lanes != warp.paths.live()) return wait_for_matrix_lanes(lanes, warp, context.grid);
    stop_thread(Outcome::kIllegalInstruction, context.grid, warp, lowest_bit(lanes),
                text("uses a matrix instruction in a warp of {} threads. It needs all 32: none "
                     "may have exited",
                     count_bits(lanes)));
  }
  if (op.kind == lower::OpKind::kGroupProduct) return arrive_at_group_product(op, warp, context);
  if (op.kind == lower::OpKind::kProduct) {
    multiply_matrices(op, {&warp, 1}, warp, context);
  } else {
    move_tiles(op, warp, context);
  }
  warp.paths.advance();
}

}  // namespace warpwise::exec
