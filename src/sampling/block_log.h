#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/dim3.h"
#include "exec/launch_result.h"
#include "exec/share.h"

namespace warpwise::sampling {

inline uint64_t number_in(const Dim3& grid, const Dim3& block) {
  return block.x + uint64_t{grid.x} * (block.y + uint64_t{grid.y} * block.z);
}

/// In executed operations.
struct BlockWork {
  float total = 0;
  float longest_warp = 0;
};

/// For each operation. An instruction here is one execution.
using OpCounts = std::vector<exec::Counts>;

exec::Counts sum_of(const OpCounts& counts);

/// The blocks that run without a clock, in order, and the work that they do.
class BlockLog : public exec::Share {
 public:
  /// It takes all blocks but the `skipped`, which are sorted. `works` is empty, or has a place for
  /// each block of the grid.
  BlockLog(Dim3 grid, size_t ops, std::span<const uint64_t> skipped, std::span<BlockWork> works);

  uint64_t block_number(uint64_t index) override;
  void warp_ran(const exec::Warp& warp, uint64_t work) override;
  void block_ran(const exec::Block& block, uint64_t cycle) override;
  void note_counts(size_t op, const exec::Counts& executed) override { counts[op] = executed; }

  OpCounts counts;  // Once the run has ended.
  uint64_t operations = 0;
  uint64_t blocks_done = 0;
  float longest_warp = 0;
  /// The run pauses whenever no block has ended in so many operations.
  uint64_t patience = UINT64_MAX;

 private:
  const Dim3 grid_;
  const std::span<const uint64_t> skipped_;
  const std::span<BlockWork> works_;
  size_t passed_ = 0;  // Of the skipped.
  uint64_t last_end_ = 0;
  std::array<uint32_t, 32> turn_{};  // For each warp.
};

/// The blocks that are timed.
class TimedBlocks final : public exec::Share {
 public:
  TimedBlocks(Dim3 grid, std::span<const uint64_t> numbers);

  uint64_t block_number(uint64_t index) override;
  void warp_ran(const exec::Warp& warp, uint64_t work) override;
  void block_ran(const exec::Block& block, uint64_t cycle) override;
  void note_counts(size_t /*op*/, const exec::Counts& /*counts*/) override {}

  uint64_t started = 0;
  uint64_t ended = 0;
  std::vector<BlockWork> works;  // In instructions, which may be several to an operation.
  std::vector<uint64_t> ends;

 private:
  const Dim3 grid_;
  const std::span<const uint64_t> numbers_;
  BlockWork current_;
};

}  // namespace warpwise::sampling
