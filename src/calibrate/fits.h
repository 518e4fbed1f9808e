#pragma once

#include <span>
#include <string_view>

namespace warpwise::calibrate {

/// A first guess of how a figure answers to a key. The search improves on it.
struct Response {
  bool relative = false;  // Whether `gain` is a power, or else a slope.
  double gain = 1;
};

/// A key, and the figure that shows it: one measurement, or the difference of two.
struct Fit {
  std::string_view key;
  Response response;
  std::string_view program;
  std::string_view measurement;
  std::string_view minus;
  double step = 0;  // The value is a multiple of this, if it is not 0.

  /// Whether a GPU with one partition has no use for the key.
  bool needs_partitions = false;

  /// A measurement in bytes a cycle for one SM. If the whole GPU does as well for each of its SMs,
  /// then they are what limits it, and the figure says nothing of the key.
  std::string_view one_sm;

  /// A GPU of a lower compute capability lacks the instructions.
  unsigned since_major = 0;
};

/// A figure depends mostly on its own key and on those before it.
std::span<const Fit> all_fits();

}  // namespace warpwise::calibrate
