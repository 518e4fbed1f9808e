#pragma once

#include <cstdint>
#include <vector>

#include "base/bits.h"
#include "timing/cycle.h"

namespace warpwise::timing {

/// The asynchronous copies of one warp, and the groups that each of its lanes has made of them.
class CopyGroups {
 public:
  /// Names a copy, or a moment between two.
  using Ticket = uint32_t;

  void clear();

  /// The ticket of whatever is added next.
  Ticket next() const { return first_ + static_cast<Ticket>(events_.size()); }
  /// `done` is kNever until `finish` gives it.
  void add(LaneMask lanes, Cycle done, Cycle now);
  void finish(Ticket ticket, Cycle done) { events_[ticket - first_].done = done; }
  void commit(LaneMask lanes, Cycle now);

  // Each returns kNever while that is not known, and perhaps 0 for a time that has passed.
  /// When all but the `pending` latest groups of each of these lanes are complete.
  Cycle groups_done(LaneMask lanes, uint32_t pending) const;
  /// When all that these lanes started before `end` is, committed or not.
  Cycle copies_done(LaneMask lanes, Ticket end) const;

 private:
  struct Event {
    Cycle done;
    LaneMask lanes;
    bool commits;
  };

  void forget_until(Cycle now);

  std::vector<Event> events_;
  Ticket first_ = 0;
};

}  // namespace warpwise::timing
