#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "spec/gpu.h"

namespace warpwise::device {

enum class Mode : uint8_t { kTiming, kFunctional };

struct Options {
  spec::Gpu gpu;
  Mode mode = Mode::kTiming;
  unsigned threads = 1;

  // Which launches are timed; the others run functionally. Skip and count apply to the launches
  // whose demangled name contains a match of the regular expression.
  std::string kernel_pattern;
  uint64_t launch_skip = 0;
  std::optional<uint64_t> launch_count;

  uint64_t max_cycles = 0;  // 0 for no limit.
};

}  // namespace warpwise::device
