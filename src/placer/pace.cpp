#include "placer/pace.h"

#include <algorithm>

namespace warpwise::placer {
namespace {

constexpr double kShareOfTime = 0.02;

// Estimates, not a clock, so that every run decides alike.
constexpr double kRoundTripNs = 200e3;
constexpr double kLoggedAccessNs = 1e3;
constexpr double kNodeNs = 1e3;

}  // namespace

void Pace::earn(double launch_ns) {
  looks_ = std::min(kMostLooks, looks_ + kShareOfTime * launch_ns / look_ns_);
}

bool Pace::allows(bool only_scalars) const {
  return looks_ >= (only_scalars ? kMostLooks / 2 : 0) + 1;
}

void Pace::spend(const Effort& effort) {
  looks_ -= 1;
  look_ns_ = kRoundTripNs + kLoggedAccessNs * static_cast<double>(effort.logged_accesses) +
             kNodeNs * static_cast<double>(effort.search_nodes);
}

}  // namespace warpwise::placer
