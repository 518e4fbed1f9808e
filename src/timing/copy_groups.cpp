#include "timing/copy_groups.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace warpwise::timing {

void CopyGroups::clear() {
  events_.clear();
  first_ = 0;
}

void CopyGroups::forget_until(Cycle now) {
  const auto live =
      std::ranges::find_if(events_, [&](const Event& event) { return event.done > now; });
  first_ += static_cast<Ticket>(live - events_.begin());
  events_.erase(events_.begin(), live);
}

void CopyGroups::add(LaneMask lanes, Cycle done, Cycle now) {
  forget_until(now);
  events_.push_back({done, lanes, false});
}

void CopyGroups::commit(LaneMask lanes, Cycle now) {
  forget_until(now);
  events_.push_back({0, lanes, true});
}

Cycle CopyGroups::groups_done(LaneMask lanes, uint32_t pending) const {
  std::array<uint32_t, kWarpSize> later_groups{};
  LaneMask waiting = 0;  // The lanes that wait for all their copies from here back.
  Cycle done = 0;
  for (const Event& event : std::views::reverse(events_)) {
    if (!event.commits) {
      if ((event.lanes & waiting) != 0) done = std::max(done, event.done);
      continue;
    }
    for (const unsigned lane : SetBits(event.lanes & lanes & ~waiting)) {
      if (++later_groups[lane] > pending) waiting |= lane_bit(lane);
    }
  }
  return done;
}

Cycle CopyGroups::copies_done(LaneMask lanes, Ticket end) const {
  Cycle done = 0;
  // The difference is negative once all that came before `end` is forgotten.
  for (auto index = static_cast<int32_t>(end - first_); index-- > 0;) {
    const Event& event = events_[static_cast<size_t>(index)];
    if ((event.lanes & lanes) != 0) done = std::max(done, event.done);
  }
  return done;
}

}  // namespace warpwise::timing
