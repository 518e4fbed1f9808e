#pragma once

#include <cstdint>
#include <optional>

#include "exec/launch_result.h"
#include "sampling/l2_shadow.h"

namespace warpwise::sampling {

/// What a launch did, or its first blocks, as far as that decides its time. Arguments play no part.
struct Signature {
  exec::Counts counts;  // An instruction here is one execution.
  Traffic traffic;      // It tells how warm L2 was.
  double busiest_unit = 0;
  // Only a probe knows these.
  std::optional<double> touches_per_operation{};  // Fewer if reads return to recent lines.
  std::optional<double> longest_warp{};
};

/// Counts may differ by the share `tolerance`. What depends on the order of blocks may by more.
bool resembles(const Signature& a, const Signature& b, double tolerance);

}  // namespace warpwise::sampling
