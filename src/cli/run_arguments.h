#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/commands.h"
#include "cli/words.h"

namespace warpwise::cli {

/// The options of `warpwise run`, as they were typed.
struct RunArguments {
  std::optional<std::string> gpu;
  Words overrides;
  std::optional<std::string> devices;
  std::optional<std::string> mode;
  std::optional<std::string> stress;
  std::optional<std::string> scheduler;
  std::optional<std::string> threads;
  std::optional<std::string> kernel;
  std::optional<std::string> launch_skip;
  std::optional<std::string> launch_count;
  std::optional<std::string> max_waves;
  std::optional<std::string> cache_control;
  std::optional<std::string> max_cycles;
  std::optional<std::string> advice;
  Words apply;  // Lists, with commas.
  Words place;  // Likewise.
  std::optional<std::string> placer;
  std::optional<std::string> save_plan;
  std::optional<std::string> firmware;
  std::optional<std::string> json;
  std::optional<std::string> html;
  std::optional<std::string> trace;
  std::optional<std::string> csv;
  std::optional<std::string> baseline;
  Words nvcc_flags;
  bool quiet = false;
  bool check = false;  // The command is `check`.
  Words program;
};

/// Throws an Error that names the option and what it allows.
RunRequest to_request(const RunArguments& arguments);

/// The named description, or else the default one.
spec::Gpu chosen_gpu(const std::optional<std::string>& name, const Words& overrides);

}  // namespace warpwise::cli
