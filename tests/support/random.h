#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "base/bits.h"

namespace warpwise::test {

/// The same numbers from a seed with any standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(mix_bits(seed + 1)) {}

  uint64_t wide() { return mix_bits(++state_); }
  uint32_t word() { return static_cast<uint32_t>(wide()); }
  uint32_t below(size_t bound) { return static_cast<uint32_t>(wide() % bound); }
  bool one_in(size_t count) { return below(count) == 0; }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  /// Never empty. Whole warps, runs and single lanes are as likely as scattered ones.
  LaneMask lanes() {
    switch (below(4)) {
      case 0: return kAllLanes;
      case 1: return lane_bit(below(kWarpSize));
      case 2: {
        const LaneMask run = kAllLanes >> below(kWarpSize);
        return run << below(kWarpSize);
      }
      default: return word() | 1U << 7;
    }
  }

 private:
  uint64_t state_;
};

}  // namespace warpwise::test
