#pragma once

#include <algorithm>
#include <vector>

#include "exec/standstill.h"

namespace warpwise::device {

/// Proves that launches which take turns, on several GPUs or without a clock, all wait in vain.
///
/// One that was stuck may since have been freed by another. So after a moment at which all had a
/// proof, each must have a whole new one, and none a setback.
class StandstillWatch {
 public:
  /// Takes the state of each, in the same order every time.
  void observe(const std::vector<exec::Standstill>& now) {
    const auto proven = [](const exec::Standstill& each) { return each.proofs != 0; };
    using exec::Standstill;
    if (!std::ranges::equal(now, since_, {}, &Standstill::setbacks, &Standstill::setbacks)) reset();
    if (since_.empty() && std::ranges::all_of(now, proven)) since_ = now;
    const auto proven_anew = [](const Standstill& each, const Standstill& before) {
      return each.proofs >= before.proofs + 2;
    };
    stuck_ = !since_.empty() && std::ranges::equal(now, since_, proven_anew);
  }

  /// Work has begun or ended.
  void reset() { *this = {}; }
  bool stuck() const { return stuck_; }

 private:
  std::vector<exec::Standstill> since_;
  bool stuck_ = false;
};

}  // namespace warpwise::device
