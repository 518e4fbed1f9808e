#pragma once

#include <optional>
#include <string>

#include "cli/run_arguments.h"

namespace warpwise::cli {

/// The options of `warpwise optimize`, as they were typed.
struct OptimizeArguments {
  RunArguments run;
  std::optional<std::string> save;
  bool measure = false;
  std::optional<std::string> runner;
  std::optional<std::string> build;
};

/// Returns the exit status. Throws an Error if it cannot do the job.
int optimize_command(const OptimizeArguments& arguments);

}  // namespace warpwise::cli
