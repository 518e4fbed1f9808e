#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace warpwise::quco {

/// What an instruction takes in a five-stage in-order pipeline with full forwarding.
struct Cost {
  uint32_t latency;  // Until an instruction that reads its result can follow.
  uint32_t hold;     // Until any can.
};

// The paper gives only the five stages. These are usual for a small core.
constexpr Cost kSimpleCost{1, 1};
constexpr Cost kLoadCost{2, 1};
constexpr Cost kJumpCost{1, 2};         // Its target is known in the second stage.
constexpr Cost kTakenBranchCost{1, 3};  // In the third, as for a jump to a register.
constexpr Cost kMultiplyCost{3, 1};
constexpr Cost kDivideCost{33, 33};
constexpr Cost kFloatCost{3, 1};
constexpr Cost kFloatDivideCost{16, 16};

/// Counts cycles. Registers are numbered as in Core.
class Pipeline {
 public:
  /// The instruction at hand reads or writes that register.
  void wait_for(uint32_t number) { now_ = std::max(now_, ready_[number]); }

  /// Register 0 stands for no result.
  void issue(Cost cost, uint32_t result) {
    wait_for(result);
    if (result != 0) ready_[result] = now_ + cost.latency;
    now_ += cost.hold;
    ++instructions_;
  }

  uint64_t cycles() const { return now_ + kStages - 1; }
  uint64_t instructions() const { return instructions_; }

 private:
  static constexpr uint64_t kStages = 5;

  uint64_t now_ = 0;
  uint64_t instructions_ = 0;
  std::array<uint64_t, 64> ready_{};
};

}  // namespace warpwise::quco
