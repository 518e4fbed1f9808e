#include "placer/pace.h"

#include <doctest/doctest.h>

namespace warpwise::placer {
namespace {

/// Of launches that each bring something new.
int looks_in(int launches, double launch_ns, bool only_scalars, Pace& pace) {
  int looks = 0;
  for (int launch = 0; launch < launches; ++launch) {
    if (pace.allows(only_scalars)) {
      pace.spend({.logged_accesses = 9800});  // 10 ms with the round trip.
      ++looks;
    }
    pace.earn(launch_ns);
  }
  return looks;
}

TEST_CASE("past the first few, looks take two percent of the kernel's time") {
  Pace pace;
  CHECK(looks_in(100, 1e3, false, pace) == 8);
  CHECK(looks_in(10000, 1e6, false, pace) == doctest::Approx(20).epsilon(0.06));
}

TEST_CASE("a scalar that changes in every launch leaves looks for new data") {
  Pace pace;
  CHECK(looks_in(100, 1e3, true, pace) == 4);
  CHECK(looks_in(100, 1e3, false, pace) == 4);
}

}  // namespace
}  // namespace warpwise::placer
