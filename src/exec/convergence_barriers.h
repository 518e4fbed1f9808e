#pragma once

#include <cstdint>
#include <vector>

#include "base/bits.h"

namespace warpwise::exec {

/// Which lanes of a warp are expected at each of its convergence barriers, and which wait there.
/// Whatever can open a barrier returns the lanes that it releases. They are members no longer.
class ConvergenceBarriers {
 public:
  void clear() { barriers_.clear(); }

  LaneMask members(uint32_t id) const { return id < barriers_.size() ? barriers_[id].members : 0; }

  void join(uint32_t id, LaneMask lanes);
  /// `lanes` are members. They wait for all the others, or until `threshold` lanes wait.
  [[nodiscard]] LaneMask wait(uint32_t id, LaneMask lanes, uint32_t threshold);
  [[nodiscard]] LaneMask cancel(uint32_t id, LaneMask lanes);
  [[nodiscard]] LaneMask cancel_all(LaneMask lanes);

  /// Other lanes of the warp were found spinning, perhaps for a lock that a waiting lane holds.
  [[nodiscard]] LaneMask note_spin();
  /// Opens the barriers at which any of `lanes` wait, whoever is missing.
  [[nodiscard]] LaneMask force_open(LaneMask lanes);

  uint64_t hash() const;

 private:
  struct Barrier {
    LaneMask members = 0;
    LaneMask waiting = 0;
    uint32_t spins = 0;  // Since a lane last arrived.

    LaneMask open_if(bool condition);
    LaneMask cancel(LaneMask lanes);
  };

  std::vector<Barrier> barriers_;  // Up to the last that was joined, so usually none.
};

}  // namespace warpwise::exec
