#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/bits.h"
#include "spec/formula.h"
#include "spec/memory_system.h"

namespace warpwise::spec {

/// A memory's `serialise`, compiled to run on a whole warp. It works in 64-bit whole numbers.
class Expression {
 public:
  /// The names that stand for the access. 1 is the earlier of two lanes, and 2 the later.
  static constexpr std::array<std::string_view, 7> kVariables = {
      "address1", "address2", "block1", "block2", "lane1", "lane2", "bytes"};

  /// `lookup` gives all other names. Throws an Error if a number is not whole.
  Expression(const Formula& formula, const Formula::Lookup& lookup);

  /// For each of at most 32 lanes, the earlier positions in `lanes` of which the condition is true.
  std::array<LaneMask, kWarpSize> conflicts(std::span<const LaneAddress> lanes,
                                            uint32_t block_bytes, uint32_t bytes) const;

 private:
  /// Which of the two lanes a value depends on.
  enum Reads : uint8_t { kNeither = 0, kEarlier = 1, kLater = 2, kBoth = 3 };

  /// Values live in rows, with a column for each lane. One that reads neither has a single column.
  struct Operand {
    uint8_t row = 0;
    Reads reads = kNeither;
  };
  struct Constant {
    uint8_t row = 0;
    int64_t value = 0;
  };
  struct Step {
    Operator op = Operator::kAdd;
    Operand result;
    std::array<Operand, 3> operands;
  };

  Operand compile_operation(const Term& term, std::span<const Operand> compiled, uint8_t row);

  std::vector<Constant> constants_;
  std::vector<Step> lane_steps_;  // They read at most one lane, so they run once for a warp.
  std::vector<Step> pair_steps_;  // They run for each lane, against all the earlier ones.
  Operand result_;
};

}  // namespace warpwise::spec
