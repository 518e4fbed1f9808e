#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sampling/block_log.h"
#include "sampling/l2_shadow.h"

namespace warpwise::sampling {

/// What a launch did, or its first blocks, as far as that decides its time. Arguments play no part.
struct Signature {
  Signature() = default;
  explicit Signature(const OpCounts& by_operation);
  /// Of the launch that the shadow has seen last.
  Signature(const OpCounts& by_operation, const L2Shadow& shadow);

  exec::Counts counts;            // An instruction here is one execution.
  std::vector<float> executions;  // Of each operation.
  Traffic traffic;                // It tells how warm L2 was.
  double busiest_unit = 0;
  // Only a probe knows these.
  std::optional<double> touches_per_operation;  // Fewer if reads return to recent lines.
  std::optional<double> longest_warp;
  std::optional<double> slept;  // In cycles.
};

/// Counts may differ by the share `tolerance`. What depends on the order of blocks may by more.
bool resembles(const Signature& a, const Signature& b, double tolerance);

}  // namespace warpwise::sampling
