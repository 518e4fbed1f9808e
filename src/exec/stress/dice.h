#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "base/bits.h"

namespace warpwise::exec::stress {

/// Seeded choices that are the same on every host, which those of <random> are not.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(mix_bits(seed)) {}

  uint64_t bits() { return mix_bits(state_ += kStep); }
  uint32_t below(uint64_t limit) { return static_cast<uint32_t>((bits() >> 32) * limit >> 32); }
  uint32_t between(uint32_t least, uint32_t most) { return least + below(most - least + 1); }
  bool one_in(uint32_t count) { return below(count) == 0; }

  /// From 1 to 2^`max_log`. Each order of magnitude is about as likely as any other.
  uint32_t length(uint32_t max_log) { return 1 + below(uint64_t{1} << between(0, max_log)); }

  template <typename T>
  void shuffle(std::span<T> items) {
    for (size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  static constexpr uint64_t kStep = 0xD1B5'4A32'D192'ED03;

  uint64_t state_;
};

}  // namespace warpwise::exec::stress
