#include "timing/schedulers/orders.h"

namespace warpwise::timing {
namespace {

/// The same warp until it stalls, then the oldest that is eligible.
class GreedyThenOldest final : public Scheduler {
 public:
  unsigned pick(SlotMask eligible) override {
    if ((eligible & current_) != 0) return lowest_bit(current_);
    const unsigned slot = ages_.oldest(eligible);
    current_ = slot_bit(slot);
    return slot;
  }

  void arrive(unsigned slot) override { make_youngest(slot); }
  void yield(unsigned slot) override { make_youngest(slot); }

 private:
  void make_youngest(unsigned slot) {
    ages_.make_youngest(slot);
    current_ &= ~slot_bit(slot);
  }

  SlotMask current_ = 0;
  AgeOrder ages_;
};

}  // namespace

std::unique_ptr<Scheduler> make_greedy_then_oldest(SchedulerSetup& /*setup*/) {
  return std::make_unique<GreedyThenOldest>();
}

}  // namespace warpwise::timing
