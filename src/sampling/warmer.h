#pragma once

#include <cstdint>
#include <vector>

#include "sampling/access_log.h"

namespace warpwise::sampling {

/// Keeps the shadow up to date with blocks that have no clock. That costs about as much as their
/// accesses do, so a load that keeps finding its lines there is heard only now and then.
class Warmer final : public AccessLog<Warmer> {
 public:
  Warmer(const exec::Grid& grid, L2Shadow& shadow)
      : AccessLog(grid), shadow_(shadow), streaks_(grid.program.ops.size()) {}

  [[gnu::flatten]] uint32_t access(const lower::Op& op, const exec::Warp& warp,
                                   const exec::Addresses& at,
                                   std::span<const exec::LineGroup> groups) override {
    uint32_t& streak = streaks_.at(static_cast<size_t>(&op - grid_.program.ops.data()));
    streak = log(op, warp, at, groups) ? 0 : streak + 1;
    return streak < kLongStreak ? 0 : kUnheard;
  }
  void overwrite(uint64_t /*address*/, uint64_t /*bytes*/) override {}

  bool take(const Touch& touch) { return shadow_.apply(touch); }

 private:
  static constexpr uint32_t kLongStreak = 32;
  /// One less than a prime, so that it does not always hear the same warp of a block.
  static constexpr uint32_t kUnheard = 12;

  L2Shadow& shadow_;
  std::vector<uint32_t> streaks_;  // For each operation: the reads in a row that moved no data.
};

}  // namespace warpwise::sampling
