#pragma once

#include <cstdint>

#include "exec/block.h"

namespace warpwise::exec {

struct BulkCopy;

/// Watches one launch that has no clock: see src/check. Each call but `before` comes from within
/// the operation that `before` last announced.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// First of all. The grid lasts as long as calls come.
  virtual void begin(const Grid& grid) = 0;
  /// Blocks start in the order of their numbers.
  virtual void block_started(Block& block) = 0;

  /// Comes before each operation but arithmetic, and before that too if the warp is `traced`.
  /// Returns those of `lanes` that are to perform it.
  virtual LaneMask before(const lower::Op& op, LaneMask lanes, Warp& warp) = 0;

  /// All live lanes of the warp are blocked at that barrier, which has yet to count them.
  virtual void barrier_reached(Warp& warp, uint32_t id) = 0;
  /// Its waiting warps have yet to be released.
  virtual void barrier_opens(Block& block, uint32_t id) = 0;
  /// The `lanes` at collective `pc` are among those `present`, and have yet to get their results.
  virtual void lanes_meet(uint32_t pc, LaneMask lanes, LaneMask present, Warp& warp) = 0;
  /// No thread of the block can ever run again.
  virtual void block_stuck(Block& block) = 0;

  virtual void mbarrier_changed(Block& block, uint32_t offset, bool phase_ended) = 0;
  virtual void mbarrier_passed(Warp& warp, LaneMask lanes, uint32_t offset) = 0;

  /// Before any data moves.
  virtual void bulk_copy_starts(const BulkCopy& copy, unsigned lane, Warp& warp) = 0;
  virtual void peer_copy_starts(uint32_t from, Block& receiver, uint32_t to, uint32_t bytes,
                                unsigned lane, Warp& warp) = 0;
  /// wgmma reads the 16 bytes at this offset of the block's shared memory.
  virtual void product_reads(uint32_t offset, const Warp& warp) = 0;
};

}  // namespace warpwise::exec
