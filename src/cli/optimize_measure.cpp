#include "cli/optimize_measure.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "base/error.h"
#include "calibrate/results.h"
#include "cli/compile_cache.h"
#include "cli/console.h"
#include "cli/installation.h"
#include "cli/output_file.h"
#include "cli/program.h"
#include "embedded/measurement_variables.h"

namespace warpwise::cli {

/// The launches of one kernel in one run.
struct LaunchLog {
  double ns = 0;
  Words effects;
  bool complete = true;
};

namespace {

/// The oldest that nvcc compiles for. Older GPUs, which are all simulated, run its code too.
constexpr int kOldestArchitecture = 75;
constexpr size_t kCheckedRuns = 2;
constexpr size_t kTimedRuns = 3;

std::map<std::string, LaunchLog> parse_launch_log(const std::string& lines) {
  std::map<std::string, LaunchLog> kernels;
  for (const std::string& line : split(lines, '\n')) {
    const Words fields = split(line, ' ');
    LaunchLog& log = kernels[fields.at(0)];
    log.complete &= fields.size() == 3;
    if (fields.size() != 3) continue;
    log.ns += std::strtod(fields[1].c_str(), nullptr);
    log.effects.push_back(fields[2]);
  }
  return kernels;
}

std::string last_words_of(const Captured& run, size_t most_lines) {
  Words lines = split(run.output, '\n');
  if (lines.size() > most_lines)
    lines.erase(lines.begin(), lines.end() - static_cast<int>(most_lines));
  return lines.empty() ? text("exit status {}", run.status) : join(lines, "\n");
}

}  // namespace

struct GpuJudge::Run {
  Captured ending;
  std::map<std::string, LaunchLog> kernels;

  LaunchLog of(const std::string& kernel) const {
    const auto found = kernels.find(kernel);
    return found != kernels.end() ? found->second : LaunchLog{.complete = false};
  }
};

/// Of one binary. Checking disturbs the caches, so other runs are timed.
struct GpuJudge::Runs {
  std::array<Run, kCheckedRuns> checked;
  std::array<Run, kTimedRuns> timed;

  bool all(const auto& holds) const {
    return std::ranges::all_of(checked, holds) && std::ranges::all_of(timed, holds);
  }

  bool leave(const std::string& kernel, const Words& effects) const {
    return std::ranges::all_of(checked,
                               [&](const Run& run) { return run.of(kernel).effects == effects; });
  }

  double median_ns(const std::string& kernel) const {
    std::array<double, kTimedRuns> times{};
    std::ranges::transform(timed, times.begin(), [&](const Run& run) { return run.of(kernel).ns; });
    std::ranges::sort(times);
    return times[kTimedRuns / 2];
  }

  /// Why `changed`, the runs with the plan, cannot be trusted to do what these did. Empty if they
  /// can.
  std::string doubt_of(const Runs& changed, const std::string& kernel) const {
    const Run& first = checked.front();
    if (!changed.all([&](const Run& run) { return run.ending.status == first.ending.status; })) {
      return "the program ends with another status once it is built with the plan";
    }
    const auto is_complete = [&](const Run& run) { return run.of(kernel).complete; };
    if (!all(is_complete) || !changed.all(is_complete)) {
      return "not all its launches can be measured: a graph's cannot, nor a cooperative one";
    }
    const Words effects = first.of(kernel).effects;
    if (!leave(kernel, effects))
      return "its own results vary from run to run, so no change can be verified";
    if (std::ranges::all_of(effects, [](const std::string& digest) { return digest == "0"; })) {
      return "it changes no memory that can be compared";
    }
    return changed.leave(kernel, effects) ? "" : "it leaves other bytes in memory once changed";
  }
};

GpuJudge::GpuJudge(const MeasureRequest& request, const RunRequest& run, Signals& signals)
    : request_(request), run_(run), signals_(signals) {
  const std::string probe = cached_program(installed_file("share/micro/device.cu"), {},
                                           text("sm_{}", kOldestArchitecture), signals);
  const Captured answer =
      run_quietly(through_runner({probe, {probe, "--quick", "compute.major", "compute.minor"}}));
  if (answer.status != 0) {
    fail(
        "there is no GPU to measure on ({}). --measure needs an NVIDIA GPU and a driver for CUDA "
        "13; see whether nvidia-smi lists one. Leave it out to go by the simulator alone",
        last_words_of(answer, 1));
  }
  const calibrate::Results device = calibrate::parse_results(answer.output);
  gpu_ = device.gpu + (request.runner.empty() ? "" : ", as --runner presents it");
  const auto architecture =
      static_cast<int>(10 * device.at("compute.major") + device.at("compute.minor"));
  target_ = text("sm_{}", std::max(architecture, kOldestArchitecture));
  if (run.options.gpu.compute.target == target_ + 'a') target_ += 'a';
  if (!run.program[0].ends_with(".cu") && request.build.empty()) {
    fail(
        "--measure has to build {} twice. Give it a command that does so from scratch, such as "
        "--build \"cmake --build build --clean-first\"",
        run.program[0]);
  }
}

Captured GpuJudge::run_quietly(const Command& command) {
  TemporaryFile output(temporary_folder());
  const Descriptor descriptor = output.take_descriptor();
  Child child(command, descriptor.get());
  const int status = wait_for(child, signals_).status;
  return {status, read_file(output.path()).value_or("")};
}

Command GpuJudge::through_runner(Command command) const {
  if (request_.runner.empty()) return command;
  command.arguments[0] = std::exchange(command.path, find_program(request_.runner[0]));
  command.arguments.insert(command.arguments.begin(), request_.runner.begin(),
                           request_.runner.end());
  return command;
}

void GpuJudge::build(const Command& builder) {
  constexpr size_t kLinesShown = 12;
  const Captured built = run_quietly(builder);
  if (built.status != 0)
    fail("--measure could not build the program:\n{}", last_words_of(built, kLinesShown));
}

GpuJudge::Runs GpuJudge::build_and_run(const passes::Plan& plan, const Words& names,
                                       Command program, InputReplay& input) {
  const TemporaryFile plan_file(temporary_folder());
  const TemporaryFile receipt(temporary_folder());
  write_output(plan_file.path(), passes::to_text(plan));
  TemporaryFile binary(temporary_folder());
  binary.take_descriptor();  // A file that is open for writing cannot be run.

  Command builder{.arguments = request_.build};
  if (request_.build.empty()) {
    builder.arguments = {installed_file("bin/warpwise-nvcc"), "-lcuda_if_needed", "-o",
                         binary.path()};
    append(builder.arguments, source_arguments(run_.program[0], run_.nvcc_flags, target_));
    program.path = binary.path();
  }
  builder.path = find_program(builder.arguments[0]);
  builder.environment = {text("{}={}", embedded::kMeasuredPlanVariable, plan_file.path()),
                         text("{}={}", embedded::kMeasuredReceiptVariable, receipt.path())};
  build(builder);
  if (read_file(receipt.path()).value_or("").empty()) {
    fail(
        "--build compiled nothing with warpwise-nvcc. It must build from scratch, with no compiler "
        "cache, as \"cmake --build build --clean-first\" does");
  }

  program.environment = {text("{}={}", embedded::kMeasureKernelsVariable, join(names, " ")),
                         "CUDA_MODULE_LOADING=EAGER"};  // Or a first launch would include loading.
  Runs runs;
  for (Run& run : runs.checked) run = run_once(program, true, input);
  for (Run& run : runs.timed) run = run_once(program, false, input);
  return runs;
}

GpuJudge::Run GpuJudge::run_once(Command program, bool checks, InputReplay& input) {
  const TemporaryFile log(temporary_folder());
  const Descriptor source = input.next();
  program.input = source.get();
  append(program.environment, {text("{}={}", embedded::kMeasureLogVariable, log.path()),
                               text("{}={}", embedded::kMeasureChecksVariable, checks ? "1" : "")});
  Captured ending = run_quietly(through_runner(std::move(program)));
  return {std::move(ending), parse_launch_log(read_file(log.path()).value_or(""))};
}

void GpuJudge::judge(std::vector<KernelVerdict>& kernels, const Command& program,
                     InputReplay& input) {
  const passes::Plan plan = plan_of(kernels);
  if (plan.entries.empty()) return;
  Words names;
  for (const passes::PlanEntry& entry : plan.entries) names.push_back(entry.code.front().function);

  if (!run_.quiet) say(text("building and running the program as it is, on {}", gpu_));
  const Runs before = build_and_run({}, names, program, input);
  if (const Run& first = before.checked.front();
      first.kernels.empty() && first.ending.status != 0) {
    fail("even without the plan, the program fails on {}: {}", gpu_,
         last_words_of(first.ending, 1));
  }
  if (!run_.quiet) say("building and running it with the plan");
  const Runs after = build_and_run(plan, names, program, input);
  // So that the user's own build is left as it was.
  if (!request_.build.empty()) build({find_program(request_.build[0]), request_.build});

  for (KernelVerdict& kernel : kernels) {
    if (!kernel.kept) continue;
    const std::string& name = kernel.kernel.code.front().function;
    std::string doubt = before.doubt_of(after, name);
    MeasuredPair& times = kernel.measured.emplace();
    if (doubt.empty()) times = {before.median_ns(name), after.median_ns(name)};
    if (doubt.empty() && times.before_ns <= kLeastOptimizedSpeedup * times.after_ns) {
      doubt = text("it is not {:.2f}x faster", kLeastOptimizedSpeedup);
    }
    if (doubt.empty()) continue;
    kernel.kept.reset();
    kernel.reason = "on the GPU, " + doubt;
  }
}

}  // namespace warpwise::cli
