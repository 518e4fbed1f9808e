#pragma once

#include <cstdint>
#include <span>

#include "exec/block.h"
#include "exec/memory/transfer.h"

namespace warpwise::exec {

/// Takes over a functional run's choice of warps, and its global memory: see exec/stress.
///
/// With one, all blocks that fit are resident, and in each round each of them has a short turn.
class Perturbation {
 public:
  struct Step {
    uint32_t warp;
    uint32_t operations;
  };

  virtual ~Perturbation() = default;

  /// May reorder the blocks.
  virtual void begin_round(std::span<Block*> resident) = 0;
  /// What the block runs in this round. The calls below are for it, until the next turn begins.
  virtual std::span<const Step> begin_turn(const Block& block) = 0;
  virtual void note_spin(const Warp& warp) = 0;

  /// Comes before each operation but arithmetic. Returns whether the warp is to stop after it.
  virtual bool prepare(const lower::Op& op, const Warp& warp) = 0;
  /// Performs a checked access to global memory. Returns whether it changes memory.
  virtual bool access(const Transfer& transfer, std::span<const LineGroup> groups) = 0;

  /// Makes every store so far visible to every thread, and to the host.
  virtual void settle() = 0;
};

}  // namespace warpwise::exec
