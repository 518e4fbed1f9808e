#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "spec/gpu.h"

namespace warpwise::calibrate {

/// A description in the making, with where each value came from.
struct Description {
  spec::Gpu gpu;
  std::string base;  // The name of the one that it started from.

  /// A comment for each key that is not simply inherited.
  std::map<std::string, std::string, std::less<>> sources;

  /// One for each key that should have been measured and was not, or was not matched.
  std::vector<std::string> warnings;
};

/// The value of a key that holds a number.
double number_in(spec::Gpu gpu, std::string_view key);

/// Sets such a key to the nearest value that its type and range allow, and returns that.
double set_number(spec::Gpu& gpu, std::string_view key, double value);

/// Every key as "key=value", which is how --set takes it.
std::vector<std::string> assignments(const spec::Gpu& gpu);

/// With each key's source. `machine` completes "Calibrated on".
std::string annotated_toml(const Description& description, std::string_view machine);

}  // namespace warpwise::calibrate
