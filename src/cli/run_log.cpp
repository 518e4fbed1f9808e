#include "cli/run_log.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "cli/console.h"
#include "cli/program.h"
#include "report/format.h"
#include "report/placement_text.h"
#include "spec/plugins.h"

namespace warpwise::cli {
namespace {

constexpr size_t kMaxMessagesOfAKind = 50;

/// The other outcomes are the program's own faults, which it hears of as it would on a GPU.
bool stops_the_simulation(exec::Outcome outcome) {
  return outcome == exec::Outcome::kUnsupported || outcome == exec::Outcome::kDeadlock ||
         outcome == exec::Outcome::kCycleLimit || outcome == exec::Outcome::kPluginFailure;
}

}  // namespace

RunLog::RunLog(const device::Options& options, RunFiles& files, bool quiet)
    : quiet_(quiet),
      progress_bar_(!quiet),
      account_(make_launch_account(options, quiet)),
      json_(options),
      orders_(options.placement.value_or(placer::Options()).orders),
      files_(files),
      firmware_unused_(options.firmware.has_value()),
      has_plugin_(spec::is_library(options.gpu.sm.scheduler) ||
                  spec::is_library(options.gpu.l1.policy) ||
                  spec::is_library(options.gpu.l2.policy)) {
  if (files_.json) files_.json->append(json_.opening());
  files_.exports.begin(options);
}

void RunLog::launch_ended(const device::LaunchRecord& record) {
  ++launches_;
  unfinished_.clear();
  result_.kernel_cpu_seconds += record.cpu_seconds;
  progress_bar_.launch_ended(record);
  if (tap_) tap_(record);
  account_->add(record);
  if (files_.json) files_.json->append(json_.launch(record));
  files_.exports.launch_ended(record);
  if (files_.plan && record.tuning) choices_.add(record.name, *record.tuning);
  if (record.placement) orders_.add(shown_name(record.name), *record.placement);

  const exec::LaunchResult& launch = record.result;
  if (!record.failed()) return;
  cannot_run_ |= stops_the_simulation(launch.outcome);
  add_finding({std::string(report::name_of(launch.outcome)), record.name, launch.file, launch.line,
               launch.message});
  if (record.placement && report::moves_arrays(*record.placement)) {
    warning(
        "that launch ran with arrays moved, so an address may be one in a copy. Run it without "
        "placement to see what the program's own code does");
  }
}

void RunLog::progress(const device::Progress& progress) {
  progress_bar_.launch_running(progress);
  unfinished_ = text("{}{} had finished {} of {}", progress.trial != 0 ? "a trial of " : "",
                     shown_name(progress.kernel), report::with_commas(progress.blocks_done),
                     report::counted(progress.blocks, "block", "blocks"));
}

void RunLog::warning(std::string_view message) {
  if (!admit(message, result_.warnings.size())) return;
  say(text("warning: {}", message));
  result_.warnings.emplace_back(message);
}

void RunLog::lost_determinism(std::string_view reason) {
  std::vector<std::string>& reasons = result_.nondeterminism;
  if (std::ranges::find(reasons, reason) == reasons.end()) reasons.emplace_back(reason);
}

void RunLog::unsupported(std::string_view message) {
  cannot_run_ = true;
  add_finding({.kind = "unsupported", .message = std::string(message)});
}

void RunLog::aborted(std::string_view message) {
  cannot_run_ = true;
  add_finding({.kind = "error", .message = std::string(message)});
}

void RunLog::library_refused(std::string_view library, std::string_view executable) {
  if (const auto problem = linking_problem(std::string(executable), executable)) {
    return unsupported(*problem);
  }
  if (auto problem = library_problem(executable, library)) refusals_.insert(std::move(*problem));
}

bool RunLog::admit(std::string_view message, size_t already_kept) {
  if (said_.contains(message)) return false;
  if (already_kept >= kMaxMessagesOfAKind) {
    ++dropped_messages_;
    return false;
  }
  said_.emplace(message);
  return true;
}

void RunLog::add_finding(report::Finding finding) {
  if (!admit(finding.message, result_.findings.size())) return;
  const std::string kernel = shown_name(finding.kernel);
  say(text("error{}: {}", kernel.empty() ? "" : " in " + kernel, finding.message));
  result_.findings.push_back(std::move(finding));
}

/// A process that went to dlopen for a library may only have been probing, as MPI does for the
/// driver. That is an error only if nothing was simulated.
void RunLog::judge_refused_libraries() {
  for (const std::string& problem : refusals_) {
    if (used_runtime_) {
      warning(problem);
    } else {
      unsupported(problem);
    }
  }
}

void RunLog::explain_ending(const Exit& exit, int interruption) {
  result_.exit_status = exit.status;
  if (interruption != 0) {
    result_.status = report::RunStatus::kInterrupted;
    if (exit.signal != 0) result_.exit_status = 128 + interruption;
    if (terminal_size()) write_stderr("\n");  // The terminal has echoed ^C.
    say(text("interrupted after {}", report::counted(launches_, "launch", "launches")));
    if (!unfinished_.empty()) {
      say(text("{}. If it seemed stuck, --max-cycles N stops it and says where its warps are",
               unfinished_));
    }
    return;
  }
  if (exit.signal != 0) {
    result_.status = report::RunStatus::kKilled;
    say(text("the program was killed by signal {} ({}){}", exit.signal, strsignal(exit.signal),
             has_plugin_ ? ". A plug-in runs in its process, and may be the cause" : ""));
  }
  if (cannot_run_) {
    result_.status = report::RunStatus::kStopped;
    result_.exit_status = link::kCannotRun;
  } else if (!used_runtime_) {
    warning(
        "the program made no CUDA call, so nothing was simulated. If it should have, check that it "
        "loads libcudart.so and does not clear its environment");
  } else if (firmware_unused_) {
    warning("--firmware had no effect, since the program made no request of the QuCo unit");
  }
}

/// What a broken run has learnt must not replace a good plan.
void RunLog::save_plan(OutputFile& file) {
  if (result_.status != report::RunStatus::kExited) {
    return say("no plan was saved, because the program did not run to its end");
  }
  if (!choices_.saw_launches()) return say("no plan was saved, because no launch was tried");
  const passes::Plan plan = choices_.plan();
  file.append(passes::to_text(plan));
  file.commit();
  if (quiet_) return;
  say(text("saved a plan that changes {}. `warpwise nvcc --plan FILE` builds it in",
           report::counted(plan.entries.size(), "kernel", "kernels")));
  for (const passes::PlanEntry& entry : plan.entries) {
    if (const uint64_t launches = choices_.left_alone(entry.kernel); launches != 0) {
      say(
          text("warning: the plan changes every launch of {}, and this run left {} alone. Time the "
               "program that it builds",
               report::printable(entry.kernel), report::counted(launches, "launch", "launches")));
    }
  }
}

int RunLog::finish(const Exit& exit, int interruption, double seconds) {
  progress_bar_.hide();
  judge_refused_libraries();
  for (const std::string& complaint : orders_.complaints()) warning(complaint);
  if (dropped_messages_ != 0) {
    say(text("{} left out", report::counted(dropped_messages_, "more message", "more messages")));
  }
  account_->add_findings_to(result_);
  explain_ending(exit, interruption);
  result_.exit_status = account_->exit_status(result_);
  result_.seconds = seconds;
  result_.cpu_seconds = exit.cpu_seconds;
  result_.peak_rss_bytes = exit.peak_rss_bytes;
  return result_.exit_status;
}

void RunLog::write_json(std::string_view member) {
  if (!files_.json) return;
  files_.json->append(json_.closing(result_, member));
  files_.json->commit();
}

void RunLog::write_reports() {
  if (!quiet_ && used_runtime_) write_stderr(account_->summary(result_));
  write_json();
  if (files_.plan) save_plan(*files_.plan);
  files_.exports.commit(result_);
}

}  // namespace warpwise::cli
