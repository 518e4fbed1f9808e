// The two orders that schedulers are made of.

#pragma once

#include <algorithm>
#include <array>

#include "base/bits.h"
#include "timing/scheduler.h"

namespace warpwise::timing {

class RoundRobin {
 public:
  /// The first of `slots`, which is not empty, after the one that was taken last.
  unsigned take(SlotMask slots) {
    const unsigned slot =
        (next_ + lowest_bit(std::rotr(slots, static_cast<int>(next_)))) % kMaxSlots;
    next_ = (slot + 1) % kMaxSlots;
    return slot;
  }

 private:
  unsigned next_ = 0;
};

class AgeOrder {
 public:
  void make_youngest(unsigned slot) { births_[slot] = ++arrivals_ * kMaxSlots + slot; }

  /// Each of `slots`, which is not empty, has been made youngest at some time.
  unsigned oldest(SlotMask slots) const {
    uint64_t first = ~uint64_t{0};
    for (const unsigned slot : SetBits(slots)) first = std::min(first, births_[slot]);
    return first % kMaxSlots;
  }

 private:
  uint64_t arrivals_ = 0;
  std::array<uint64_t, kMaxSlots> births_{};  // With the slot in the low bits.
};

}  // namespace warpwise::timing
