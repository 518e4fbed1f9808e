#pragma once

#include <cstdint>

#include "placer/record.h"

namespace warpwise::placer {

/// Keeps the looks that a change of input prompts to a small part of a kernel's time.
class Pace {
 public:
  void earn(double launch_ns);
  /// A change of the scalars seldom changes a decision, so it leaves half the allowance for data.
  bool allows(bool only_scalars) const;
  void spend(const Effort& effort);

 private:
  static constexpr double kMostLooks = 8;

  double looks_ = kMostLooks;
  double look_ns_ = 1;
};

}  // namespace warpwise::placer
