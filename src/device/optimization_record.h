#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "passes/plan.h"
#include "placer/options.h"

// What `warpwise optimize` asks of a run, and hears of each launch.

namespace warpwise::device {

/// One way to build a kernel. It holds for all its launches.
struct Candidate {
  passes::PlanEntry plan;
  std::vector<passes::Prediction> predictions;  // The plan's, with this program's names.
};

struct OptimizationOptions {
  placer::Options placer;  // Proposes the placements.
  /// If there are any, they are tried from each kernel's first launch, and no others are sought.
  std::vector<Candidate> candidates;
};

struct CandidateTrial {
  Candidate candidate;
  uint64_t cycles = 0;
  uint64_t copy_cycles = 0;  // Of those.
  std::string failure;       // Why it must not be kept. It is not tried again.
};

struct OptimizationRecord {
  passes::PlanEntry kernel;  // With no changes: it tells kernels apart.
  uint64_t cycles = 0;       // Of a trial of the kernel as it is. 0 if none was needed.
  std::string obstacle;      // Why no change to the kernel can be verified.
  bool results_vary = false;
  std::vector<CandidateTrial> trials;
  // Why the technique proposed nothing for this launch.
  std::string no_placement;
  std::string no_reconvergence;
  std::map<std::string, uint64_t> scheduler_cycles;  // Of the kernel as it is, if it was surveyed.
};

}  // namespace warpwise::device
