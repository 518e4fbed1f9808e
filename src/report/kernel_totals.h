#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "device/observer.h"
#include "report/advice_text.h"
#include "report/metrics.h"
#include "report/placement_text.h"
#include "report/sampling_text.h"
#include "report/tuning_text.h"

namespace warpwise::report {

struct LineTotals {
  exec::Counts counts;
  exec::StallCycles stalls{};

  /// What warps spent on the line, waiting and issuing. Without timing, that is only the issuing.
  uint64_t warp_cycles() const;
};

/// The launches of one kernel, added up. Either all of them were timed or none was.
struct KernelTotals {
  void add(const device::LaunchRecord& record);

  /// What ranks launches and kernels: cycles if timed, else instructions.
  uint64_t cost() const { return timed ? timing.cycles : counts.warp_instructions; }

  bool timed = false;
  uint64_t launches = 0;
  std::map<exec::Outcome, uint64_t> unfinished;

  // Of the launches that --max-waves cut short.
  uint64_t extrapolated_launches = 0;
  uint64_t sampled_blocks = 0;
  uint64_t blocks_of_extrapolated = 0;

  device::LaunchRecord costliest;  // Without its result, placement and tuning.
  bool shapes_differ = false;
  uint64_t least_cost = 0;  // Of one launch.
  uint64_t most_cost = 0;

  exec::Counts counts;
  exec::Timing timing;  // Its occupancy is the mean over cycles, and its WPS over samples.
  std::map<std::string, std::map<uint32_t, LineTotals>> lines;  // By path, then line.
  timing::Utilisation utilisation{};                            // The mean over cycles.
  SamplingTotals sampling;
  KernelAdvice advice;
  PlacementTotals placement;
  TuningTotals tuning;
  uint64_t firmware_cycles = 0;
};

}  // namespace warpwise::report
