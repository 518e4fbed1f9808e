#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "device/observer.h"
#include "device/options.h"
#include "report/kernel_totals.h"
#include "report/run_result.h"

namespace warpwise::report {

/// The text summary of a run. Launches are folded by kernel as they come, so neither its memory nor
/// its length grows with their number.
class Summary {
 public:
  explicit Summary(device::Options options) : options_(std::move(options)) {}

  void add(const device::LaunchRecord& record);

  /// For a terminal that is `columns` wide.
  std::string render(const RunResult& result, size_t columns) const;

 private:
  /// Timed kernels first, then the costliest first.
  std::vector<const KernelTotals*> ranked() const;

  device::Options options_;
  std::map<std::pair<std::string, bool>, KernelTotals> kernels_;  // By name, and whether timed.
};

}  // namespace warpwise::report
