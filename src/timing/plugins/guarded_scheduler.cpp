#include "timing/plugins/guarded_scheduler.h"

#include "base/bits.h"

namespace warpwise::timing {
namespace {

/// Nothing else would end a run in which no warp ever issues.
constexpr uint32_t kMaxIdlePicks = 1'000'000;

}  // namespace

std::string GuardedScheduler::where() const {
  return text("on SM {}, sub-core {}, in cycle {} of the whole run", sm_, index_, subcore_.now());
}

unsigned GuardedScheduler::pick(SlotMask eligible) {
  const unsigned slot = guarded("pick", [&] { return inner_->pick(eligible); });
  if (slot < kMaxSlots && (eligible & slot_bit(slot)) != 0) {
    idle_picks_ = 0;
  } else if (slot != kIdle || ++idle_picks_ == kMaxIdlePicks) {
    refuse_pick(slot, eligible);
  }
  return slot;
}

void GuardedScheduler::refuse_pick(unsigned slot, SlotMask eligible) const {
  std::string slots;
  for (const unsigned each : SetBits(eligible)) {
    slots += text("{}{}", slots.empty() ? "" : ", ", each);
  }
  const bool holds_warp = slot < kMaxSlots && (subcore_.occupied() & slot_bit(slot)) != 0;
  const std::string deed =
      slot == kIdle ? text("returned kIdle {} times in a row", kMaxIdlePicks)
                    : text("picked slot {}, {}", slot,
                           holds_warp ? "whose warp is not ready" : "which holds no warp");
  fail("{} {}, {}. pick() must return a slot of `eligible`, which had the slots {{{}}}",
       chosen_.title, deed, where(), slots);
}

void GuardedScheduler::arrive(unsigned slot) {
  guarded("arrive", [&] { inner_->arrive(slot); });
}

void GuardedScheduler::leave(unsigned slot) {
  guarded("leave", [&] { inner_->leave(slot); });
}

void GuardedScheduler::yield(unsigned slot) {
  guarded("yield", [&] { inner_->yield(slot); });
}

Scheduler::Wants GuardedScheduler::wants() const {
  return guarded("wants", [&] { return inner_->wants(); });
}

void GuardedScheduler::issued(const plugin::Issue& issue) {
  guarded("issued", [&] { inner_->issued(issue); });
}

void GuardedScheduler::missed(const plugin::Miss& miss) {
  guarded("missed", [&] { inner_->missed(miss); });
}

void GuardedScheduler::stalled(unsigned slot, plugin::Stall stall) {
  guarded("stalled", [&] { inner_->stalled(slot, stall); });
}

}  // namespace warpwise::timing
