#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/tuning_record.h"

namespace warpwise::report {

/// What --apply did to the launches of one kernel.
struct TuningTotals {
  void add(const device::TuningRecord& record);

  uint64_t launches = 0;
  uint64_t changed_launches = 0;
  uint64_t trials = 0;
  uint64_t trial_cycles = 0;
  /// The decision that saves the most cycles; or if none saves any, one that had most to say.
  device::Reconvergence shown;
};

/// Rows for the summary: the outcome, the hints to write, and the cost. None if nothing was tuned.
std::vector<std::string> tuning_rows(const TuningTotals& totals);

}  // namespace warpwise::report
