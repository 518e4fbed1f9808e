#pragma once

#include <cstdint>
#include <vector>

#include "device/tuning_record.h"
#include "passes/plan.h"

namespace warpwise::cli {

/// Makes one plan of the decisions for a run's launches.
class PlanCollector {
 public:
  void add(const device::TuningRecord& record);

  bool saw_launches() const { return saw_launches_; }
  /// For each kernel, the choice that saved the most cycles over the launches that made it.
  passes::Plan plan() const;

 private:
  struct Tally {
    passes::PlanEntry entry;
    uint64_t cycles_saved = 0;
  };

  std::vector<std::vector<Tally>> kernels_;  // In the order of their first changed launch.
  bool saw_launches_ = false;
};

}  // namespace warpwise::cli
