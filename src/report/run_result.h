#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "check/finding.h"
#include "device/options.h"
#include "exec/launch_result.h"

namespace warpwise::report {

struct Finding {
  std::string kind;
  std::string kernel;  // Empty if the finding is not about a launch.
  std::string path;    // Empty if the place is unknown.
  uint32_t line = 0;
  std::string message;
  std::optional<check::Finding> details;  // Of those that `warpwise check` makes.
};

enum class RunStatus : uint8_t {
  kExited,       // The program ended by itself, with whatever status.
  kKilled,       // By a signal.
  kInterrupted,  // The user stopped the run.
  kStopped,      // warpwise could not do the job.
};

/// What is known of a run only at its end.
struct RunResult {
  RunStatus status = RunStatus::kExited;
  int exit_status = 0;  // Of the command.
  std::vector<Finding> findings;
  std::vector<std::string> warnings;

  double seconds = 0;
  double cpu_seconds = 0;
  double kernel_cpu_seconds = 0;
  uint64_t peak_rss_bytes = 0;
  std::vector<std::string> nondeterminism;  // Reasons; none if results repeat exactly.
};

// The words that reports use.
std::string_view name_of(RunStatus status);
std::string_view name_of(device::Mode mode);
std::string_view name_of(device::CacheControl control);
std::string_view name_of(exec::Outcome outcome);

/// A path without its folders.
std::string_view file_name(std::string_view path);

}  // namespace warpwise::report
