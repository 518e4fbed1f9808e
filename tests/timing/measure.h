#pragma once

#include <doctest/doctest.h>

#include <numeric>
#include <string>
#include <vector>

#include "base/error.h"
#include "support/simulator.h"

namespace warpwise::test {

/// The code runs as it is written, since ptxas would fold most chains away.
inline Setup timed(std::vector<std::string> overrides = {}, unsigned threads = 1) {
  return {.mode = Mode::kTiming,
          .threads = threads,
          .overrides = std::move(overrides),
          .optimise = false};
}

inline std::string repeat(const std::string& code, unsigned times) {
  std::string all;
  for (unsigned time = 0; time < times; ++time) all += code;
  return all;
}

inline exec::Timing timing_of(const Run& run) {
  INFO(run.message);
  REQUIRE(run.completed());
  REQUIRE(run.timing.has_value());
  return run.timing.value_or(exec::Timing{});
}

inline uint64_t stalled(const exec::Timing& timing, exec::Stall reason) {
  return timing.stalls[static_cast<size_t>(reason)];
}

/// A kernel that does `step` again and again. `finish` must use the steps' results.
struct Chain {
  std::string prepare;
  std::string step;
  std::string finish;
  Shape shape{};
  std::vector<uint64_t> arguments{};

  Run run(Simulator& simulator, unsigned steps) const {
    return simulator.run(prepare + repeat(step, steps) + finish, shape, arguments);
  }

  /// What one more step adds, as a microbenchmark would find it. The first run warms L2.
  double cycles_per_step(Simulator& simulator, unsigned steps = 64) const {
    run(simulator, 2 * steps);
    const uint64_t shorter = timing_of(run(simulator, steps)).cycles;
    const uint64_t longer = timing_of(run(simulator, 2 * steps)).cycles;
    return static_cast<double>(longer - shorter) / steps;
  }
};

inline doctest::Approx within_3_percent(double expected) {
  return doctest::Approx(expected).epsilon(0.03).scale(0);
}

}  // namespace warpwise::test
