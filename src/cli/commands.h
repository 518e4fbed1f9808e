#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/words.h"
#include "device/options.h"

// The commands, once their arguments are parsed. Each throws an Error if it cannot do the job.

namespace warpwise::cli {

struct RunRequest {
  device::Options options;
  std::optional<uint64_t> last_seed;  // If --stress has a range, which begins at the options' seed.
  std::optional<std::string> json_path;
  std::optional<std::string> plan_path;
  std::optional<std::string> html_path;
  std::optional<std::string> trace_path;
  std::optional<std::string> csv_path;
  std::optional<std::string> baseline_path;
  Words nvcc_flags;
  bool quiet = false;
  Words program;  // With its arguments.
};

/// Returns the exit status.
int run_command(const RunRequest& request);

/// With no name and no overrides, lists the descriptions.
void gpus_command(const std::optional<std::string>& name, const Words& overrides);

/// "-" stands for standard input or output.
void opt_command(const std::string& input, const std::string& output, const Words& passes);

}  // namespace warpwise::cli
