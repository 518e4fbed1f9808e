#pragma once

#include <string>
#include <string_view>

#include "spec/gpu.h"
#include "timing/activity.h"

namespace warpwise::report {

/// What limits a launch: the unit that is nearest to its peak, or "latency" if none is near.
struct Bound {
  std::string_view unit;
  std::string text;
};

Bound bound_of(const timing::Utilisation& utilisation);

/// The roofs of a roofline. A multiply-add is two operations.
struct Peaks {
  double fp16_gflops = 0;
  double fp32_gflops = 0;
  double fp64_gflops = 0;
  double tensor_gflops = 0;  // Dense, on 16-bit inputs.
  double dram_gb_per_s = 0;
  double l2_gb_per_s = 0;
};

Peaks peaks_of(const spec::Gpu& gpu);

}  // namespace warpwise::report
