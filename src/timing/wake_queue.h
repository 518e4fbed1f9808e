#pragma once

#include <array>

#include "base/bits.h"
#include "timing/cycle.h"
#include "timing/scheduler.h"

namespace warpwise::timing {

/// When each of a sub-core's stalled warps can go on. A warp in here costs nothing until then.
///
/// Most stalls are short, and go on a wheel with an entry for each cycle. Long ones go in a list.
class WakeQueue {
 public:
  /// `when` is not before the last call of `take_due`.
  void add(unsigned slot, Cycle when) {
    if (when - wheel_start_ < kWheelCycles) {
      wheel_[when % kWheelCycles] |= slot_bit(slot);
      occupied_ |= uint64_t{1} << (when - wheel_start_);
    } else {
      distant_ |= slot_bit(slot);
      distant_times_[slot] = when;
      first_distant_ = sooner(first_distant_, when);
    }
  }

  Cycle earliest() const {
    return occupied_ == 0 ? first_distant_
                          : sooner(first_distant_, wheel_start_ + lowest_bit(occupied_));
  }

  /// All that are on the wheel, and the others that can go on before `end`.
  SlotMask due_before(Cycle end) const {
    SlotMask due = 0;
    for (const unsigned offset : SetBits(occupied_)) {
      due |= wheel_[(wheel_start_ + offset) % kWheelCycles];
    }
    if (first_distant_ >= end) return due;
    for (const unsigned slot : SetBits(distant_)) {
      due |= distant_times_[slot] < end ? slot_bit(slot) : 0;
    }
    return due;
  }

  /// Removes and returns the warps that can go on by `now`.
  [[gnu::always_inline]] SlotMask take_due(Cycle now) {
    SlotMask due = now >= first_distant_ ? take_distant(now) : 0;
    const Cycle elapsed = now - wheel_start_;
    for (; occupied_ != 0 && lowest_bit(occupied_) <= elapsed; occupied_ &= occupied_ - 1) {
      SlotMask& entry = wheel_[(wheel_start_ + lowest_bit(occupied_)) % kWheelCycles];
      due |= entry;
      entry = 0;
    }
    occupied_ >>= elapsed % kWheelCycles;  // It is empty if the wheel has gone all the way round.
    wheel_start_ = now;
    return due;
  }

 private:
  static constexpr Cycle kWheelCycles = 64;

  SlotMask take_distant(Cycle now) {
    SlotMask due = 0;
    first_distant_ = kNever;
    for (const unsigned slot : SetBits(distant_)) {
      const bool is_due = distant_times_[slot] <= now;
      due |= is_due ? slot_bit(slot) : 0;
      first_distant_ = sooner(first_distant_, is_due ? kNever : distant_times_[slot]);
    }
    distant_ &= ~due;
    return due;
  }

  Cycle wheel_start_ = 0;
  uint64_t occupied_ = 0;  // Bit i is for cycle `wheel_start_ + i`.
  SlotMask distant_ = 0;
  Cycle first_distant_ = kNever;
  std::array<SlotMask, kWheelCycles> wheel_{};
  std::array<Cycle, kMaxSlots> distant_times_{};
};

}  // namespace warpwise::timing
