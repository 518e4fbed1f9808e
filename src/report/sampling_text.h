#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "device/observer.h"

namespace warpwise::report {

/// How sampled mode got the cycles of some launches.
struct SamplingTotals {
  void add(const device::LaunchRecord& record);
  SamplingTotals& operator+=(const SamplingTotals& more);

  std::array<uint64_t, sampling::kMethodNames.size()> launches{};  // By method.
  uint64_t timed_blocks = 0;  // Of the launches that had a sample timed, like the next.
  uint64_t blocks = 0;
  std::set<std::string> reasons;
  uint64_t cycles = 0;
  /// The launches of one program tend to err alike, so their errors are simply added.
  double error_cycles = 0;
};

/// Both are empty in other modes.
std::vector<std::string> sampling_rows(const SamplingTotals& totals);
std::string sampling_note(const SamplingTotals& totals);

}  // namespace warpwise::report
