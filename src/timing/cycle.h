#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace warpwise::timing {

/// SM cycles since the engine was made.
using Cycle = uint64_t;

/// Also stands for a time that is not known yet. It leaves room for sums, and for a tag below it.
constexpr Cycle kNever = Cycle{1} << 54;

// g++ makes branches of std::max and std::min when they nest, and times are hard to predict.
constexpr uint64_t later(uint64_t one, uint64_t other) { return one > other ? one : other; }
constexpr uint64_t sooner(uint64_t one, uint64_t other) { return one < other ? one : other; }

/// A link or port that serves one thing after another, each in a time that may be fractional.
class RateLimiter {
 public:
  RateLimiter() = default;
  explicit RateLimiter(double cycles_per_unit)
      : cost_(static_cast<uint64_t>(std::ceil(cycles_per_unit * (1 << kFractionBits)))) {}

  /// Queues `units` that arrive at `now`, and returns the cycle in which the last one starts.
  Cycle take(Cycle now, uint64_t units) {
    const uint64_t last = std::max(free_at_, now << kFractionBits) + (units - 1) * cost_;
    free_at_ = last + cost_;
    return last >> kFractionBits;
  }

  /// Queues a piece of work with a length of its own, and returns the cycle in which it starts.
  Cycle take_for(Cycle now, double cycles) {
    const uint64_t start = std::max(free_at_, now << kFractionBits);
    free_at_ = start + static_cast<uint64_t>(static_cast<int64_t>(cycles * (1 << kFractionBits)));
    return start >> kFractionBits;
  }

  Cycle free_at() const { return free_at_ >> kFractionBits; }

 private:
  static constexpr unsigned kFractionBits = 12;

  uint64_t cost_ = 0;
  uint64_t free_at_ = 0;
};

}  // namespace warpwise::timing
