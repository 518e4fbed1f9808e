#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "exec/block.h"
#include "exec/steering.h"

namespace warpwise::exec {

struct Context;

/// Finds launches that can never end although their warps keep running.
///
/// When no block has finished for a while, it surveys which operations run. If memory stays the
/// same, it then looks for every warp to come back to an earlier state, comparing only registers
/// that can steer those operations, so that a retry counter hides nothing. A launch is stopped only
/// on that proof. Each failed attempt makes the next one rarer, so healthy kernels pay little.
class SpinWatch {
 public:
  explicit SpinWatch(const Grid& grid) : grid_(grid) {}

  /// While this holds, stores must set Context::memory_changed if they change anything.
  bool watches_memory() const { return phase_ != Phase::kIdle; }
  /// While this holds, each warp must be observed when it loops back.
  bool watches_warps() const { return phase_ == Phase::kProof; }
  void observe(Warp& warp) const;

  /// Whether `review` has anything to do, after this many executed operations and finished blocks.
  bool due(uint64_t operations, uint64_t blocks_done);
  /// Call while no warp runs, with every resident block. Throws a Stop on a deadlock.
  void review(std::span<Block* const> blocks, std::span<Context* const> contexts);
  /// Whether, during a proof, every warp of these blocks has repeated itself or stayed blocked.
  static bool all_stuck(std::span<Block* const> blocks);

  /// Whether, as of the last `due`, that many operations have run since a block ended or this held.
  bool has_waited(uint64_t patience);
  /// Whether any operation has polled global memory since the last call. The clock does not count.
  bool has_polled_again(std::span<Context* const> contexts);

 private:
  enum class Phase : uint8_t { kIdle, kSurvey, kProof };

  std::vector<uint64_t> executions(std::span<Context* const> contexts) const;
  bool seems_to_wait(const std::vector<uint64_t>& counts, bool memory_changed) const;
  bool begin_proof(std::span<Block* const> blocks, const std::vector<uint64_t>& counts);
  void conclude(std::span<Block* const> blocks, const std::vector<uint64_t>& counts);
  void warn_once(std::span<Block* const> blocks, std::string_view headline);

  const Grid& grid_;
  Phase phase_ = Phase::kIdle;
  uint64_t operations_ = 0;
  uint64_t blocks_done_ = 0;
  uint64_t last_progress_ = 0;
  uint64_t last_waited_ = 0;
  uint64_t polls_ = 0;
  uint64_t phase_end_ = 0;
  unsigned attempts_ = 0;
  bool warned_ = false;

  std::vector<uint64_t> baseline_;  // Executions of each operation as the phase began.
  std::vector<bool> surveyed_;
  Steering steering_;
  bool reads_global_ = false;
  bool writes_local_ = false;
};

}  // namespace warpwise::exec
