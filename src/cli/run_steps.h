#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/commands.h"
#include "cli/run_log.h"
#include "cli/signals.h"

// The steps of `warpwise run`, for the commands that also simulate a program.

namespace warpwise::cli {

/// If we were started without a standard stream, a file of ours must not take its number and be
/// written to by mistake. The stand-ins close on exec, so the program sees no change.
void reserve_standard_streams();

RunFiles open_files(const RunRequest& request);

/// Compiles a FILE.cu, or finds a PROGRAM.
Command prepare_program(const RunRequest& request, Signals& signals);

struct Ending {
  int status;
  bool interrupted;
};

Ending run_once(const device::Options& options, Command command, RunLog& log, Signals& signals);

}  // namespace warpwise::cli
