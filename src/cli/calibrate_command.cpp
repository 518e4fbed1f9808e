#include "cli/calibrate_command.h"

#include <map>

#include "base/error.h"
#include "calibrate/calibrate.h"
#include "cli/compile_cache.h"
#include "cli/console.h"
#include "cli/installation.h"
#include "cli/output_file.h"
#include "cli/process.h"
#include "spec/load.h"

namespace warpwise::cli {
namespace {

using calibrate::Experiment;
using calibrate::Results;

/// The oldest that nvcc compiles for. Its programs start on every GPU that CUDA supports.
constexpr std::string_view kPortableTarget = "sm_75";

/// The compile cache needs signals held back. At all other times they can simply end the process.
std::string compile_benchmark(std::string_view program, std::string_view target) {
  const std::string source = installed_file(text("share/micro/{}.cu", program));
  sigset_t before;
  sigprocmask(SIG_SETMASK, nullptr, &before);
  Signals signals;
  std::string path = cached_program(source, {}, target, signals);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return path;
}

std::string last_line(const Captured& run) {
  const Words lines = split(run.output, '\n');
  return lines.empty() ? text("exit status {}", run.status) : lines.back();
}

/// Throws an Error if there is no GPU.
std::string target_of_real_gpu() {
  const std::string path = compile_benchmark("device", kPortableTarget);
  const Captured run = run_and_capture({path, {path, "--quick", "compute.major", "compute.minor"}});
  if (run.status != 0) {
    fail(
        "there is no GPU to calibrate ({}). This needs an NVIDIA GPU and a driver for CUDA 13; "
        "see whether nvidia-smi lists one. To try it without, add --simulate NAME",
        last_line(run));
  }
  const Results device = calibrate::parse_results(run.output);
  return text("sm_{}{}", device.at("compute.major"), device.at("compute.minor"));
}

/// Runs each experiment as a process: the program itself, or `warpwise run` on it.
class ProcessLaboratory : public calibrate::Laboratory {
 public:
  /// It measures `stand_in` if there is one, and otherwise the real GPU.
  ProcessLaboratory(std::optional<spec::Gpu> stand_in, bool quick)
      : stand_in_(std::move(stand_in)),
        quick_(quick),
        target_(stand_in_ ? stand_in_->compute.target : target_of_real_gpu()) {}

  /// Now, so that a failure to compile ends the command rather than one measurement.
  void compile_all() {
    show_progress(text("compiling the microbenchmarks for {}", target_));
    for (const std::string_view name : calibrate::programs_needed()) program(name, target_);
  }

  Results measure(const Experiment& experiment) override {
    if (stand_in_) return simulate(experiment, *stand_in_);
    Words words = {program(experiment.program, target_)};
    if (quick_) words.emplace_back("--quick");
    return run(std::move(words), experiment);
  }

  Results simulate(const Experiment& experiment, const spec::Gpu& gpu) override {
    Words words = {installed_file("bin/warpwise"), "run", "--quiet"};
    for (const std::string& assignment : calibrate::assignments(gpu)) {
      append(words, {"--set", assignment});
    }
    append(words, {program(experiment.program, gpu.compute.target), "--quick"});
    return run(std::move(words), experiment);
  }

  void show_progress(std::string_view message) override { say(message); }

 private:
  const std::string& program(std::string_view name, std::string_view target) {
    std::string& path = programs_[text("{} {}", name, target)];
    if (path.empty()) path = compile_benchmark(name, target);
    return path;
  }

  static Results run(Words words, const Experiment& experiment) {
    append(words, experiment.measurements);
    const Captured run = run_and_capture({words[0], words});
    if (run.status != 0) {
      fail("the microbenchmark {}.cu failed: {}", experiment.program, last_line(run));
    }
    return calibrate::parse_results(run.output);
  }

  std::optional<spec::Gpu> stand_in_;
  bool quick_;
  std::string target_;
  std::map<std::string, std::string> programs_;
};

}  // namespace

int calibrate_command(const CalibrateArguments& arguments) {
  if (!arguments.simulate && !arguments.overrides.empty()) {
    fail("--set changes the GPU that --simulate names, so it needs that option");
  }
  std::optional<spec::Gpu> stand_in;
  if (arguments.simulate) stand_in = spec::load_gpu(*arguments.simulate, arguments.overrides);
  std::optional<spec::Gpu> base;
  if (arguments.base) base = spec::load_gpu(*arguments.base);
  std::optional<OutputFile> file;
  if (arguments.output && arguments.output != "-") file.emplace(*arguments.output);

  ProcessLaboratory laboratory(stand_in, arguments.quick);
  laboratory.compile_all();
  const calibrate::Description description = calibrate::calibrate(laboratory, base);
  for (const std::string& warning : description.warnings) say("warning: " + warning);

  const std::string toml = calibrate::annotated_toml(
      description, text("{} {}", stand_in ? "a simulated" : "the GPU", description.gpu.product));
  if (!file) {
    write_stdout(toml);
    return 0;
  }
  file->append(toml);
  file->commit();
  say(text("wrote {}. Use it with `warpwise run --gpu {}`", *arguments.output, *arguments.output));
  return 0;
}

}  // namespace warpwise::cli
