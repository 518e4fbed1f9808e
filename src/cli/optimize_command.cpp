#include "cli/optimize_command.h"

#include <fcntl.h>

#include <utility>

#include "base/error.h"
#include "cli/console.h"
#include "cli/input_replay.h"
#include "cli/optimize_measure.h"
#include "cli/optimize_report.h"
#include "cli/program.h"
#include "cli/run_steps.h"
#include "report/format.h"
#include "spec/plugins.h"

namespace warpwise::cli {
namespace {

RunRequest optimizing_request(const OptimizeArguments& arguments) {
  if (arguments.run.program.empty()) {
    fail("optimize needs a program: warpwise optimize [OPTIONS] PROGRAM|FILE.cu [ARGS...]");
  }
  RunArguments run = arguments.run;
  run.quiet = true;  // Nothing is to be simulated for the sake of `run`'s summary.
  RunRequest request = to_request(run);
  request.quiet = arguments.run.quiet;
  device::Options& options = request.options;
  // The launches themselves run as they are.
  options.optimize = {std::exchange(options.placement, std::nullopt).value_or(placer::Options())};
  request.plan_path = arguments.save;
  return request;
}

Words command_words(std::string_view option, const std::optional<std::string>& typed,
                    bool measures) {
  if (!typed) return {};
  if (!measures) fail("{} is for --measure. Add that, or leave it out", option);
  Words words = split_quoted(*typed);
  if (words.empty()) fail("{} needs a command", option);
  find_program(words[0]);
  return words;
}

MeasureRequest measure_request(const OptimizeArguments& arguments) {
  if (arguments.build && arguments.run.program[0].ends_with(".cu")) {
    fail("--build is for a PROGRAM. warpwise builds {} itself", arguments.run.program[0]);
  }
  return {command_words("--runner", arguments.runner, arguments.measure),
          command_words("--build", arguments.build, arguments.measure)};
}

class Optimization {
 public:
  explicit Optimization(const OptimizeArguments& arguments)
      : request_(optimizing_request(arguments)),
        measuring_(measure_request(arguments)),
        files_(open_files(request_)),
        plan_file_(std::exchange(files_.plan, std::nullopt)) {
    if (arguments.measure) judge_.emplace(measuring_, request_, signals_);
    program_ = prepare_program(request_, signals_);
  }

  int run() {
    RunLog log(request_.options, files_, request_.quiet);
    OptimizeLedger ledger;
    const int status = simulate(request_.options, program_, log, ledger).status;
    if (log.status() != report::RunStatus::kExited || ledger.saw_fault()) {
      log.write_json();
      say("nothing was optimized, because a launch failed or the program did not run to its end");
      return status;
    }
    try {
      retry_late_candidates(ledger, status);
      conclude(ledger, log);
    } catch (...) {
      log.write_json();
      throw;
    }
    return status;
  }

 private:
  Ending simulate(const device::Options& options, Command program, RunLog& log,
                  OptimizeLedger& ledger) {
    log.tap([&ledger](const device::LaunchRecord& record) { ledger.add(record); });
    const Descriptor input = input_.next();
    program.input = input.get();
    return run_once(options, std::move(program), log, signals_);
  }

  /// A plan changes every launch of a kernel, so what was proposed late has yet to be verified on
  /// the earlier ones.
  void retry_late_candidates(OptimizeLedger& ledger, int first_status) {
    device::Options options = request_.options;
    options.optimize = {.candidates = ledger.candidates_to_retry()};
    if (options.optimize->candidates.empty()) return;
    if (!request_.quiet) {
      say("running the program again with its output hidden, to try on earlier launches what a "
          "later one proposed");
    }
    const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    Command program = program_;
    program.output = nowhere.get();
    RunFiles no_files;
    RunLog log(options, no_files, request_.quiet);
    OptimizeLedger second;
    const Ending ending = simulate(options, std::move(program), log, second);
    if (ending.interrupted) throw Interrupted{ending.status > 128 ? ending.status - 128 : SIGINT};
    if (ending.status == first_status) return ledger.take_retries(second);
    say(text("warning: the second run ended with status {}, so it is not used", ending.status));
  }

  void conclude(const OptimizeLedger& ledger, RunLog& log) {
    const spec::Gpu& gpu = request_.options.gpu;
    OptimizeResult result{gpu.name, std::string(spec::plugin_label(gpu.sm.scheduler)),
                          ledger.verdicts()};
    if (judge_) {
      judge_->judge(result.kernels, program_, input_);
      result.measured_on = judge_->gpu();
    }
    if (result.kernels.empty()) {
      say(text("no launch was tried, so nothing was optimized{}",
               plan_file_ ? " and no plan was saved" : ""));
    } else {
      if (!request_.quiet) write_stderr(optimize_summary(result));
      save(plan_of(result.kernels));
    }
    log.write_json(text("\"optimize\": {}", optimize_json(result)));
  }

  void save(const passes::Plan& plan) {
    if (plan_file_) {
      plan_file_->append(passes::to_text(plan));
      plan_file_->commit();
    }
    if (request_.quiet) return;
    if (plan_file_) {
      say(text("saved a plan that changes {}. `warpwise nvcc --plan FILE` builds it in",
               report::counted(plan.entries.size(), "kernel", "kernels")));
    } else if (!plan.entries.empty()) {
      say("add --save FILE to keep this as a plan, which `warpwise nvcc --plan FILE` builds in");
    }
  }

  const RunRequest request_;
  const MeasureRequest measuring_;
  RunFiles files_;
  std::optional<OutputFile> plan_file_;
  Signals signals_;
  InputReplay input_{signals_};
  std::optional<GpuJudge> judge_;
  Command program_;
};

}  // namespace

int optimize_command(const OptimizeArguments& arguments) {
  reserve_standard_streams();
  return Optimization(arguments).run();
}

}  // namespace warpwise::cli
