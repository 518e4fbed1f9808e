#pragma once

#include <regex.h>

#include <cstdint>
#include <optional>
#include <string>

#include "device/options.h"

namespace warpwise::device {

/// Decides which launches are timed and tuned.
class LaunchSelector {
 public:
  /// Throws an Error if the pattern is not an extended regular expression, as for `grep -E`.
  explicit LaunchSelector(const Options& options);
  ~LaunchSelector();
  LaunchSelector(const LaunchSelector&) = delete;
  LaunchSelector& operator=(const LaunchSelector&) = delete;

  /// Call it once for each launch, in order.
  bool selects_next(const std::string& kernel_name);

 private:
  regex_t pattern_{};
  uint64_t to_skip_;
  std::optional<uint64_t> to_select_;
};

}  // namespace warpwise::device
