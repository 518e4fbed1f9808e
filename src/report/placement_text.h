#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "placer/record.h"

namespace warpwise::report {

bool moves_arrays(const placer::Record& record);

/// What the placer did to the launches of one kernel.
struct PlacementTotals {
  /// Launches in which the same arrays made the same moves, or none did for the same reason.
  struct Outcome {
    std::string description;
    uint64_t launches = 0;
    placer::Record longest;  // By its forecast. Without the ranking.
  };

  void add(const placer::Record& record);

  uint64_t launches = 0;
  uint64_t changed_launches = 0;
  std::vector<Outcome> outcomes;  // Only the first few dozen that occur.
  uint64_t copy_cycles = 0;
  uint64_t decisions = 0;
  std::string last_occasion;
  placer::Effort effort;
};

/// Rows for the summary: the arrays, the forecast, and the costs. None if nothing was placed.
std::vector<std::string> placement_rows(const PlacementTotals& totals);

}  // namespace warpwise::report
