#include <fcntl.h>

#include <array>
#include <chrono>
#include <map>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/compile_cache.h"
#include "cli/program.h"
#include "cli/run_log.h"
#include "cli/run_steps.h"
#include "cli/signals.h"
#include "link/listener.h"

namespace warpwise::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// How long a program that handles Ctrl-C has to end by itself.
constexpr auto kGrace = 2s;
constexpr auto kTick = 100ms;

std::string with_process_id(std::string path) {
  for (size_t at = 0; (at = path.find("%p", at)) != std::string::npos;) {
    path.replace(at, 2, text("{}", getpid()));
  }
  return path;
}

std::optional<OutputFile> open_output(std::string_view option,
                                      const std::optional<std::string>& typed,
                                      const RunRequest& request) {
  if (!typed) return std::nullopt;
  const std::string path = with_process_id(*typed);
  // As in `--json kernel.cu kernel.cu`, or `--json kernel.cu 1024` with the name forgotten.
  if (path.ends_with(".cu") ||
      (real_path(path) && real_path(path) == real_path(request.program[0]))) {
    fail("{} {} would overwrite a program. Give the file a name of its own", option, path);
  }
  return OutputFile(path);
}

/// The same for all the ways to name a file, whether or not it exists.
std::string identity_of(const std::string& path) {
  const std::string folder = folder_of(path);
  return real_path(path).value_or(
      text("{}/{}", real_path(folder).value_or(folder), report::file_name(path)));
}

std::string_view plan_option(const RunRequest& request) {
  return request.options.optimize ? "--save" : "--save-plan";
}

/// The baseline is read first, so --json may replace it with the next one.
void refuse_shared_files(const RunRequest& request) {
  const std::array<std::pair<std::string_view, std::optional<std::string>>, 6> files = {{
      {"--json", request.json_path},
      {plan_option(request), request.plan_path},
      {"--html", request.html_path},
      {"--trace", request.trace_path},
      {"--csv", request.csv_path},
      {"--baseline", request.baseline_path},
  }};
  std::map<std::string, std::string_view> users;
  for (const auto& [option, path] : files) {
    if (!path || *path == "/dev/null") continue;
    const auto [user, is_first] = users.emplace(identity_of(with_process_id(*path)), option);
    if (is_first || (user->second == "--json" && option == "--baseline")) continue;
    fail("{} and {} both name {}. Give each a file of its own", user->second, option, *path);
  }
}

std::optional<report::Baseline> read_baseline(const std::optional<std::string>& path) {
  if (!path) return std::nullopt;
  return report::Baseline{*path, contents_of(*path, "the baseline")};
}

/// Passes records on until the program, and every process that is simulating, has ended.
/// Returns the signal by which the user ended the run, or 0.
int follow(Child& program, link::Listener& listener, ProgressBar& bar, Signals& signals) {
  int interruption = 0;
  Clock::time_point kill_at = Clock::time_point::max();
  while (true) {
    // In this order, so that a program's last records, and the Ctrl-C that ended it, are seen.
    const bool ended = program.poll().has_value();
    listener.deliver();
    bool child_changed = false;
    while (const std::optional<Signal> signal = signals.take()) {
      child_changed |= signal->number == SIGCHLD;
      if (signal->number == SIGTSTP) {
        bar.hide();
        Signals::suspend();
      } else if (signal->asks_to_end()) {
        if (!signal->from_terminal) program.send_signal(signal->number);
        if (interruption == 0) kill_at = Clock::now() + kGrace;
        interruption = signal->number;
      }
    }
    // Processes that outlive an interrupted program end when they find us gone.
    if (ended && (interruption != 0 || !listener.has_peers())) return interruption;

    if (Clock::now() >= kill_at) program.send_signal(SIGKILL);
    bar.refresh();
    if (!child_changed) listener.wait(signals.descriptor(), kTick);
  }
}

/// Runs the program for each seed until one fails. Only the last run is reported.
int try_seeds(const RunRequest& request, uint64_t last, const Command& command, RunFiles& files,
              Signals& signals) {
  device::Options options = request.options;
  const uint64_t first = options.stress_seed.value_or(0);
  const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
  for (uint64_t seed = first;; ++seed) {
    options.stress_seed = seed;
    if (input_start >= 0) lseek(STDIN_FILENO, input_start, SEEK_SET);
    if (files.json) files.json->clear();
    RunLog log(options, files, request.quiet);
    const Ending ending = run_once(options, command, log, signals);
    if (ending.status == 0 && !ending.interrupted && seed < last) continue;

    log.write_reports();
    if (ending.interrupted) {
      say(text("that was in seed {0}. --stress {0}-{1} goes on from there", seed, last));
    } else if (ending.status != 0) {
      say(text("seed {0} failed with status {1}. --stress {0} repeats it", seed, ending.status));
    } else if (!request.quiet) {
      say(text("every seed from {} to {} passed", first, last));
    }
    return ending.status;
  }
}

}  // namespace

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

RunFiles open_files(const RunRequest& request) {
  refuse_shared_files(request);
  RunFiles files{open_output("--json", request.json_path, request),
                 open_output(plan_option(request), request.plan_path, request)};
  files.exports.add(open_output("--html", request.html_path, request),
                    [program = request.program, baseline = read_baseline(request.baseline_path)] {
                      return report::make_html_exporter(program, baseline);
                    });
  files.exports.add(open_output("--trace", request.trace_path, request),
                    report::make_trace_exporter);
  files.exports.add(open_output("--csv", request.csv_path, request), report::make_csv_exporter);
  return files;
}

Command prepare_program(const RunRequest& request, Signals& signals) {
  constexpr std::string_view kSourceSuffix = ".cu";
  Command command{.arguments = request.program};
  const std::string& name = request.program[0];
  if (name.ends_with(kSourceSuffix)) {
    command.path =
        cached_program(name, request.nvcc_flags, request.options.gpu.compute.target, signals);
    // As if it were built beside its source: programs look for their data from argv[0].
    command.arguments[0].resize(name.size() - kSourceSuffix.size());
  } else {
    if (!request.nvcc_flags.empty()) fail("--nvcc-flags is for a FILE.cu, and {} is not one", name);
    command.path = find_program(name);
  }
  if (const auto problem = linking_problem(command.path, name)) fail("{}", *problem);
  return command;
}

Ending run_once(const device::Options& options, Command command, RunLog& log, Signals& signals) {
  link::Listener listener(options, log);
  command.environment = simulation_environment(listener.address());

  const Clock::time_point started = Clock::now();
  Child program(command);
  const int interruption = follow(program, listener, log.progress_bar(), signals);
  const std::chrono::duration<double> elapsed = Clock::now() - started;
  return {log.finish(program.wait(), interruption, elapsed.count()), interruption != 0};
}

int run_command(const RunRequest& request) {
  reserve_standard_streams();
  RunFiles files = open_files(request);
  Signals signals;
  const Command command = prepare_program(request, signals);
  if (request.last_seed) return try_seeds(request, *request.last_seed, command, files, signals);

  RunLog log(request.options, files, request.quiet);
  const Ending ending = run_once(request.options, command, log, signals);
  log.write_reports();
  return ending.status;
}

}  // namespace warpwise::cli
