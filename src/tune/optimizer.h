#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "device/optimization_record.h"
#include "device/tuner.h"
#include "spec/gpu.h"
#include "tune/reconverger.h"

namespace warpwise::tune {

/// `warpwise optimize`. Every launch runs as it is. Before that, trials time each way to build its
/// kernel as `warpwise nvcc --plan` would, and compare what they leave in memory.
class Optimizer final : public device::Tuner {
 public:
  Optimizer(device::OptimizationOptions options, const spec::Gpu& gpu);

  device::Tuning tune(device::Trials& trials) override;

 private:
  class Round;

  struct Contender {
    device::Candidate candidate;
    // Both are null unless it has predictions, and has been built.
    std::shared_ptr<const ptx::Module> code;
    std::shared_ptr<const device::Kernel> kernel;
    bool failed = false;
  };

  struct Subject {
    passes::PlanEntry identity;
    std::vector<Contender> contenders;
    uint64_t launches = 0;
    std::string obstacle;
    bool results_vary = false;
  };

  Subject& subject_of(const device::Trials& trials);

  device::OptimizationOptions options_;
  std::string own_scheduler_;
  Reconverger reconverger_;
  std::map<std::shared_ptr<const lower::Program>, Subject> subjects_;
};

}  // namespace warpwise::tune
