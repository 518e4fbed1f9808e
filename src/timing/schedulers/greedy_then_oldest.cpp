#include <algorithm>
#include <array>

#include "base/bits.h"
#include "timing/scheduler.h"

namespace warpwise::timing {
namespace {

/// The same warp until it stalls, then the oldest that is eligible.
class GreedyThenOldest final : public Scheduler {
 public:
  unsigned pick(SlotMask eligible) override {
    if ((eligible & current_) != 0) return lowest_bit(current_);
    uint64_t oldest = ~uint64_t{0};
    for (const unsigned slot : SetBits(eligible)) oldest = std::min(oldest, births_[slot]);
    const unsigned slot = oldest % kMaxSlots;
    current_ = slot_bit(slot);
    return slot;
  }

  void arrive(unsigned slot) override { make_youngest(slot); }
  void yield(unsigned slot) override { make_youngest(slot); }

 private:
  void make_youngest(unsigned slot) {
    births_[slot] = ++arrivals_ * kMaxSlots + slot;
    current_ &= ~slot_bit(slot);
  }

  SlotMask current_ = 0;
  uint64_t arrivals_ = 0;
  std::array<uint64_t, kMaxSlots> births_{};  // With the slot in the low bits.
};

}  // namespace

std::unique_ptr<Scheduler> make_greedy_then_oldest(SchedulerSetup& /*setup*/) {
  return std::make_unique<GreedyThenOldest>();
}

}  // namespace warpwise::timing
