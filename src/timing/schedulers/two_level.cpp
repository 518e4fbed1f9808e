#include "timing/schedulers/orders.h"

namespace warpwise::timing {
namespace {

/// Round robin within a small active set. A warp leaves the set at a long stall, and the eligible
/// warp that has been outside for longest takes its place.
class TwoLevel final : public Scheduler {
 public:
  explicit TwoLevel(SchedulerSetup& setup)
      : subcore_(setup.subcore()),
        capacity_(setup.integer("active_warps", 8, 1, kMaxSlots)),
        patience_(setup.integer("patience", 1024, 1, 1'000'000)),
        promotions_(setup.counter("promotions")),
        idle_cycles_(setup.counter("idle_cycles")) {}

  Wants wants() const override { return {.stalls = true}; }

  unsigned pick(SlotMask eligible) override {
    if (const SlotMask waiting = eligible & ~active_; waiting != 0) promote(waiting);
    const SlotMask choices = eligible & active_;
    if (choices == 0) {
      ++idle_cycles_;
      return kIdle;
    }
    return turns_.take(choices);
  }

  void arrive(unsigned slot) override {
    spinners_ &= ~slot_bit(slot);
    demote(slot);
  }
  void leave(unsigned slot) override { demote(slot); }
  void yield(unsigned slot) override {
    spinners_ |= slot_bit(slot);
    demote(slot);
  }
  void stalled(unsigned slot, plugin::Stall /*stall*/) override { demote(slot); }

 private:
  void promote(SlotMask waiting) {
    const plugin::Cycle now = subcore_.now();
    // The active warps may never stall, and yet be waiting for one outside.
    if (full() && now - last_promotion_ >= patience_) demote(moves_.oldest(active_));
    while (waiting != 0 && !full()) {
      const unsigned slot = moves_.oldest(waiting);
      waiting &= ~slot_bit(slot);
      active_ |= slot_bit(slot);
      moves_.make_youngest(slot);
      // Spinners come and go all the time, which is no sign that others get their turn.
      if ((spinners_ & slot_bit(slot)) == 0) last_promotion_ = now;
      ++promotions_;
    }
  }

  void demote(unsigned slot) {
    active_ &= ~slot_bit(slot);
    moves_.make_youngest(slot);
  }

  bool full() const { return count_bits(active_) >= capacity_; }

  const plugin::Subcore& subcore_;
  uint64_t capacity_;
  uint64_t patience_;
  uint64_t& promotions_;
  uint64_t& idle_cycles_;
  SlotMask active_ = 0;
  SlotMask spinners_ = 0;  // They have spun at some time.
  plugin::Cycle last_promotion_ = 0;
  AgeOrder moves_;  // Into the set, or out of it.
  RoundRobin turns_;
};

}  // namespace

std::unique_ptr<Scheduler> make_two_level(SchedulerSetup& setup) {
  return std::make_unique<TwoLevel>(setup);
}

}  // namespace warpwise::timing
