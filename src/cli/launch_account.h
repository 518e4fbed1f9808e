#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "device/observer.h"
#include "device/options.h"
#include "report/run_result.h"

namespace warpwise::cli {

/// What a command makes of a run's launches: `run` sums them up, and `check` lists their bugs.
class LaunchAccount {
 public:
  virtual ~LaunchAccount() = default;

  virtual void add(const device::LaunchRecord& record) = 0;
  /// After the last launch. Puts its findings before those of `result`.
  virtual void add_findings_to(report::RunResult& /*result*/) {}
  /// The command's, once `result` says how the run ended.
  virtual int exit_status(const report::RunResult& result) const { return result.exit_status; }
  /// The last lines for the terminal.
  virtual std::string summary(const report::RunResult& result) const = 0;
};

/// If `quiet`, nobody will ask for the summary.
std::unique_ptr<LaunchAccount> make_launch_account(const device::Options& options, bool quiet);

/// A kernel's name as messages give it.
std::string shown_name(std::string_view kernel);

}  // namespace warpwise::cli
