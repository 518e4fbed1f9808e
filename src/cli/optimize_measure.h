#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/input_replay.h"
#include "cli/optimize_ledger.h"
#include "cli/process.h"
#include "cli/signals.h"

namespace warpwise::cli {

struct MeasureRequest {
  Words runner;  // Goes before each program, and stands in for the GPU. Usually empty.
  Words build;   // Builds a PROGRAM afresh. Empty for a FILE.cu.
};

/// `optimize --measure`: builds a program without and with a plan, and runs both on the GPU.
class GpuJudge {
 public:
  /// Throws an Error if there is no GPU. All three must outlive it.
  GpuJudge(const MeasureRequest& request, const RunRequest& run, Signals& signals);

  /// Says if it is only a stand-in.
  const std::string& gpu() const { return gpu_; }

  /// Stops keeping each change that gives other results on the GPU, or does not win there.
  /// `program` is what was simulated.
  void judge(std::vector<KernelVerdict>& kernels, const Command& program, InputReplay& input);

 private:
  struct Run;
  struct Runs;

  Captured run_quietly(const Command& command);
  Command through_runner(Command command) const;
  void build(const Command& builder);
  Runs build_and_run(const passes::Plan& plan, const Words& names, Command program,
                     InputReplay& input);
  Run run_once(Command program, bool checks, InputReplay& input);

  const MeasureRequest& request_;
  const RunRequest& run_;
  Signals& signals_;
  std::string gpu_;
  std::string target_;
};

}  // namespace warpwise::cli
