#pragma once

#include <optional>
#include <string>

#include "cli/words.h"

namespace warpwise::cli {

/// The options of `warpwise calibrate`, as they were typed.
struct CalibrateArguments {
  std::optional<std::string> output;
  std::optional<std::string> base;
  std::optional<std::string> simulate;
  Words overrides;
  bool quick = false;
};

/// Returns the exit status. Throws an Error if it cannot do the job.
int calibrate_command(const CalibrateArguments& arguments);

}  // namespace warpwise::cli
