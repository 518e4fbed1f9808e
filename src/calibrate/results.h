#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace warpwise::calibrate {

/// What one run of a program of bench/micro printed.
struct Results {
  std::string gpu;

  /// By "name" or "name=parameter". Nothing where the GPU cannot make the measurement.
  std::map<std::string, std::optional<double>, std::less<>> values;

  /// Both throw an Error if there is no such row, and the second also if it is empty.
  std::optional<double> find(std::string_view measurement) const;
  double at(std::string_view measurement) const;
};

/// Skips lines that are not rows, such as warnings. Throws an Error if the header is missing or of
/// another version, or a value is not a number.
Results parse_results(std::string_view output);

}  // namespace warpwise::calibrate
