#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "device/optimization_record.h"
#include "passes/plan.h"
#include "passes/reconverge/reconverge.h"

namespace warpwise::device {

struct Measurement {
  uint64_t cycles = 0;
  double simt_efficiency = 0;
};

struct ThresholdTrial {
  uint32_t threshold = 0;
  std::optional<Measurement> measured;  // None if the trial was stopped.
};

/// What trials showed of one prediction.
struct Attempt {
  passes::Prediction prediction;  // With the best threshold.
  passes::Remark remark;
  std::string name;    // To write in its hints.
  Measurement before;  // With the predictions that were chosen before it.
  Measurement after;
  std::vector<ThresholdTrial> thresholds;  // In the order of the trials.
  std::string rejection;                   // Why it is not applied.
};

struct Reconvergence {
  std::vector<Attempt> chosen;  // In the order in which they are applied.
  std::vector<Attempt> rejected;
  std::string left_alone;  // Why, if none is chosen.
  passes::PlanEntry plan;  // Of those chosen.

  /// In one launch, by the trials.
  uint64_t cycles_saved() const {
    return chosen.empty() ? 0 : chosen.front().before.cycles - chosen.back().after.cycles;
  }
};

/// What was decided for a launch, and what deciding cost.
struct TuningRecord {
  Reconvergence reconvergence;
  bool reused = false;  // The decision is an earlier launch's.
  uint64_t trials = 0;
  uint64_t trial_cycles = 0;
  std::optional<OptimizationRecord> optimization;  // In place of `reconvergence`.
};

}  // namespace warpwise::device
