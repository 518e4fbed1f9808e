#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "calibrate/description.h"
#include "calibrate/results.h"

namespace warpwise::calibrate {

/// A run of a program of bench/micro.
struct Experiment {
  std::string_view program;
  std::vector<std::string> measurements;  // None for all.
};

/// Where experiments run. Both kinds throw an Error if the program fails.
class Laboratory {
 public:
  virtual ~Laboratory() = default;

  /// On the GPU that is being calibrated.
  virtual Results measure(const Experiment& experiment) = 0;
  virtual Results simulate(const Experiment& experiment, const spec::Gpu& gpu) = 0;

  /// A line for the user who waits.
  virtual void show_progress(std::string_view message) = 0;
};

/// Every program that calibrate() runs.
std::vector<std::string_view> programs_needed();

/// Finds the description with which the simulator gives the GPU's results. Since both run the same
/// programs, what a method adds to a latency is on both sides, and stays out of the keys.
/// Without a `base`, it starts from the nearest built-in description.
Description calibrate(Laboratory& laboratory, const std::optional<spec::Gpu>& base);

}  // namespace warpwise::calibrate
