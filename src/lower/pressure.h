#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lower/liveness.h"

namespace warpwise::lower {

/// The 32-bit machine registers that a value takes.
constexpr int machine_registers(alu::RegisterClass register_class) {
  if (register_class == alu::RegisterClass::kPredicate) return 0;
  return register_class == alu::RegisterClass::kWide ? 2 : 1;
}

/// A list of numbers that can be raised, and searched for their maximum, a range at a time.
class RangeMaximum {
 public:
  explicit RangeMaximum(uint32_t size);

  /// Both ranges include their ends.
  void add(uint32_t first, uint32_t last, int amount) {
    add(1, 0, leaves_ - 1, first, last, amount);
  }
  int maximum(uint32_t first, uint32_t last) const {
    return maximum(1, 0, leaves_ - 1, first, last);
  }

 private:
  void add(size_t node, uint32_t low, uint32_t high, uint32_t first, uint32_t last, int amount);
  int maximum(size_t node, uint32_t low, uint32_t high, uint32_t first, uint32_t last) const;

  uint32_t leaves_;
  std::vector<int> added_;
  std::vector<int> most_;
};

/// The machine registers that a block needs, while its instructions are taken in a new order. Those
/// that are not taken yet count as following in their old order.
class Pressure {
 public:
  Pressure(const Routine& routine, const Liveness& liveness, uint32_t block);

  /// The most that are live, up to the instruction at `last`.
  int peak(uint32_t last) const { return live_.maximum(head_, last); }
  int peak() const { return peak(static_cast<uint32_t>(taken_.size())); }

  /// What taking the instruction next would add. It is negative if it frees registers.
  int growth(uint32_t at) const;

  /// Returns the instructions that have become the last reader of a value.
  std::vector<uint32_t> take(uint32_t at);

  bool is_taken(uint32_t at) const { return taken_[at]; }
  /// The first instruction that is not taken.
  uint32_t head() const { return head_; }

 private:
  struct Lifetime {
    int registers;
    uint32_t first;                   // The first instruction before which it is live.
    std::vector<uint32_t> readers{};  // The block's end is one. The last is never taken.
    uint32_t readers_left = 0;
  };

  std::vector<Lifetime> lifetimes_;
  std::vector<std::vector<uint32_t>> reads_;  // The lifetimes that each instruction reads.
  std::vector<int> starts_;                   // The registers of those that each begins.
  std::vector<bool> taken_;
  RangeMaximum live_;  // Before each instruction, and at the end.
  uint32_t head_ = 0;
};

}  // namespace warpwise::lower
