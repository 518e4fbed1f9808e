// What schedulers see of an SM.
#include "timing/sm.h"

namespace warpwise::timing {

static_assert(static_cast<size_t>(plugin::Unit::kLsu) + 1 == spec::kPipeCount);

SlotMask Sm::View::occupied() const {
  return index_ < sm_.subcores_.size() ? sm_.subcores_[index_].occupied() : 0;
}

plugin::Warp Sm::View::warp(unsigned slot) const {
  if (slot >= kMaxSlots || (occupied() & slot_bit(slot)) == 0) return {};
  const WarpSlot& held = sm_.slots_[slot * sm_.gpu_.sm.subcores + index_];
  const OpTiming& next = held.timings[held.pc];
  const TimedLaunch& launch = sm_.launch_of(held);
  return {.block = sm_.tenants_[held.tenant].seats[held.seat].number,
          .number = held.warp->index,
          .progress = held.progress,
          .address = next.address,
          .unit = static_cast<plugin::Unit>(held.ops[held.pc].cost.pipe),
          .may_miss = next.port == kMissPort,
          .last_wave = launch.blocks_started == launch.launch.grid.count()};
}

}  // namespace warpwise::timing
