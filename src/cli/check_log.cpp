#include "cli/check_log.h"

#include <algorithm>

#include "base/error.h"
#include "cli/console.h"
#include "link/socket.h"
#include "report/format.h"

namespace warpwise::cli {
namespace {

constexpr size_t kMostFindingsPrinted = 100;

std::string place_key(const check::Site& site) {
  return site.line != 0 ? text("{}:{}", site.path, site.line) : text("{}", site.ptx_line);
}

}  // namespace

CheckLog::CheckLog(const device::Options& options)
    : selects_(!options.kernel_pattern.empty() || options.launch_skip != 0 ||
               options.launch_count.has_value()) {}

void CheckLog::add(const device::LaunchRecord& record) {
  ++launches_;
  if (record.checked) ++checked_;
  for (const check::Finding& found : record.findings) {
    const std::string own = place_key(found.site);
    const std::string other = found.other ? place_key(*found.other) : "";
    const auto [entry, is_new] = known_.try_emplace(
        {found.kind, record.name, std::max(own, other), std::min(own, other)}, findings_.size());
    if (!is_new) {
      if (auto& details = findings_[entry->second].details) details->count += found.count;
      continue;
    }
    findings_.push_back({std::string(name_of(found.kind)), record.name, found.site.path,
                         found.site.line, found.message, found});
    if (findings_.size() > kMostFindingsPrinted) continue;
    say(text("{} in {}{}:\n  {}", name_of(found.kind), shown_name(record.name),
             found.count > 1 ? text(", {} times", report::with_commas(found.count)) : "",
             found.message));
  }
}

void CheckLog::add_findings_to(report::RunResult& result) {
  if (findings_.size() > kMostFindingsPrinted) {
    say(text("{} left out. --json has them all",
             report::counted(findings_.size() - kMostFindingsPrinted, "finding", "findings")));
  }
  if (std::ranges::any_of(findings_, [](const report::Finding& each) { return each.line == 0; })) {
    say("build with -lineinfo to see source lines");
  }
  result.findings.insert(result.findings.begin(), findings_.begin(), findings_.end());
}

int CheckLog::exit_status(const report::RunResult& result) const {
  if (result.status == report::RunStatus::kInterrupted) return result.exit_status;
  // What stopped the simulation may be the very bug that was found.
  const bool stopped = result.status == report::RunStatus::kStopped;
  const bool found_bugs = !findings_.empty() || (!stopped && !result.findings.empty());
  const int status = found_bugs ? 1 : result.exit_status;
  if (!selects_ || checked_ != 0) return status;
  say(text("nothing was checked: --kernel, --launch-skip and --launch-count selected none of {}",
           report::counted(launches_, "launch", "launches")));
  return status != 0 ? status : link::kCannotRun;
}

std::string CheckLog::summary(const report::RunResult& result) const {
  const size_t errors = result.findings.size();
  return text("========= Checked {}\n========= ERROR SUMMARY: {} error{}\n",
              report::counted(checked_, "launch", "launches"), errors, errors == 1 ? "" : "s");
}

}  // namespace warpwise::cli
