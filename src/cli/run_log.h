#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "cli/exports.h"
#include "cli/launch_account.h"
#include "cli/order_ledger.h"
#include "cli/output_file.h"
#include "cli/plan_collector.h"
#include "cli/process.h"
#include "cli/progress_bar.h"
#include "link/listener.h"
#include "report/json_report.h"

namespace warpwise::cli {

struct RunFiles {
  std::optional<OutputFile> json;
  std::optional<OutputFile> plan;
  Exports exports;
};

/// Turns what the simulated processes say into messages, the summary, the JSON report and the exit
/// status.
class RunLog final : public link::RunObserver {
 public:
  RunLog(const device::Options& options, RunFiles& files, bool quiet);

  ProgressBar& progress_bar() { return progress_bar_; }

  /// It hears of each launch too.
  void tap(std::function<void(const device::LaunchRecord&)> listener) {
    tap_ = std::move(listener);
  }

  void launch_ended(const device::LaunchRecord& record) override;
  void progress(const device::Progress& progress) override;
  void warning(std::string_view message) override;
  void lost_determinism(std::string_view reason) override;
  void firmware_used() override { firmware_unused_ = false; }
  void code_listed(const device::PtxListing& code) override { files_.exports.code_listed(code); }
  void transferred(const device::TransferRecord& record) override {
    files_.exports.transferred(record);
  }
  void process_connected() override { used_runtime_ = true; }
  void unsupported(std::string_view message) override;
  void aborted(std::string_view message) override;
  void library_refused(std::string_view library, std::string_view executable) override;

  /// Returns the command's exit status. `interruption` is the signal by which the user ended the
  /// run, or 0.
  int finish(const Exit& exit, int interruption, double seconds);
  /// After `finish`: the summary, and the files.
  void write_reports();
  /// Or only the JSON report, if one is wanted. `member` is as for JsonReport::closing.
  void write_json(std::string_view member = "");
  report::RunStatus status() const { return result_.status; }

 private:
  /// Whether to print and keep a message: repeats are dropped, and so is all past a limit.
  bool admit(std::string_view message, size_t already_kept);
  void add_finding(report::Finding finding);
  void judge_refused_libraries();
  void explain_ending(const Exit& exit, int interruption);
  void save_plan(OutputFile& file);

  bool quiet_;
  ProgressBar progress_bar_;
  std::unique_ptr<LaunchAccount> account_;
  report::JsonReport json_;
  PlanCollector choices_;
  OrderLedger orders_;
  RunFiles& files_;
  std::function<void(const device::LaunchRecord&)> tap_;

  report::RunResult result_;
  std::set<std::string, std::less<>> said_;
  uint64_t dropped_messages_ = 0;
  std::set<std::string> refusals_;
  uint64_t launches_ = 0;
  std::string unfinished_;  // How far the running launch has come, if it has said.
  bool firmware_unused_;    // The user gave some, and it has had no request yet.
  bool has_plugin_;
  bool used_runtime_ = false;
  bool cannot_run_ = false;
};

}  // namespace warpwise::cli
