#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/optimize_ledger.h"

namespace warpwise::cli {

struct OptimizeResult {
  std::string gpu;
  std::string scheduler;
  std::vector<KernelVerdict> kernels;
  std::optional<std::string> measured_on;
};

/// For a terminal.
std::string optimize_summary(const OptimizeResult& result);

/// The value of the report's key "optimize".
std::string optimize_json(const OptimizeResult& result);

}  // namespace warpwise::cli
