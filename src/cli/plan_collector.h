#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "device/tuning_record.h"
#include "passes/plan.h"

namespace warpwise::cli {

/// Makes one plan of the decisions for a run's launches.
class PlanCollector {
 public:
  void add(const std::string& kernel, const device::TuningRecord& record);

  bool saw_launches() const { return saw_launches_; }
  /// For each kernel, the choice that saved the most cycles over the launches that made it.
  passes::Plan plan() const;
  /// How many launches of the kernel were better off, or had to stay, as they were.
  uint64_t left_alone(const std::string& kernel) const;

 private:
  struct Tally {
    passes::PlanEntry entry;
    uint64_t cycles_saved = 0;
  };

  std::vector<std::vector<Tally>> kernels_;  // In the order of their first changed launch.
  std::map<std::string, uint64_t> left_alone_;
  bool saw_launches_ = false;
};

}  // namespace warpwise::cli
