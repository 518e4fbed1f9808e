// The command line. This is the one file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/calibrate_command.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/diff_command.h"
#include "cli/instructions_command.h"
#include "cli/lower_command.h"
#include "cli/nvcc.h"
#include "cli/optimize_command.h"
#include "cli/run_arguments.h"
#include "cli/sweep_command.h"

namespace warpwise::cli {
namespace {

constexpr std::string_view kHelp = R"(warpwise runs CUDA programs on a simulated GPU.

Usage:
  warpwise run [OPTIONS] PROGRAM|FILE.cu [ARGS...]     Simulate a program and report on it
  warpwise check [OPTIONS] PROGRAM|FILE.cu [ARGS...]   Find memory, race and barrier bugs
  warpwise optimize [OPTIONS] PROGRAM|FILE.cu ...      Try the techniques, and keep what wins
  warpwise nvcc NVCC-ARGS...                           nvcc, keeping PTX and the shared runtime
  warpwise diff OLD.json NEW.json [--fail-above 3%]    Compare two reports
  warpwise sweep [OPTIONS] SWEEP.toml                  Many runs, one table and its plots
  warpwise gpus [NAME]                                 List the GPUs, or print one as TOML
  warpwise opt [--pass NAME,...] IN.ptx [-o OUT.ptx]   Parse, transform and print PTX
  warpwise lower [OPTIONS] FILE.ptx|FILE.cu            List the operations that kernels issue
  warpwise instructions                                List the PTX instructions that run
  warpwise calibrate [-o FILE.toml]                    Measure a real GPU, and describe it
  warpwise --version

`warpwise COMMAND --help` lists a command's options.
)";

/// The parser of one command's options. Values stay text, so that our own checks word the errors.
class Parser {
 public:
  Parser(const std::string& command, const std::string& usage, const std::string& description)
      : app_(description, "warpwise " + command) {
    app_.usage(text("Usage: warpwise {} {}", command, usage));
    app_.get_formatter()->column_width(36);
  }

  /// If it is given twice, the last one counts.
  void value(const std::string& name, const std::string& form, std::optional<std::string>& target,
             const std::string& help) {
    add(name, form, help, [&target](const std::string& value) { target = value; });
  }

  void values(const std::string& name, const std::string& form, Words& target,
              const std::string& help) {
    add(name, form, help, [&target](const std::string& value) { target.push_back(value); });
  }

  void positional(const std::string& name, std::optional<std::string>& target,
                  const std::string& help) {
    app_.add_option(name, help)->each([&target](const std::string& value) { target = value; });
  }

  void flag(const std::string& name, bool& target, const std::string& help) {
    app_.add_flag_callback(
        name, [&target] { target = true; }, help);
  }

  /// Throws an Error if there is no such option.
  bool takes_value(const std::string& name) const {
    const CLI::Option* option = app_.get_option_no_throw(name);
    if (option == nullptr) fail("there is no option {}. See `{} --help`", name, app_.get_name());
    return option->get_items_expected_max() > 0;
  }

  /// Returns false if the user asked for help, and has had it.
  bool parse(const Words& words) {
    try {
      app_.parse(Words(words.rbegin(), words.rend()));
      return true;
    } catch (const CLI::CallForHelp&) {
      write_stdout(app_.help());
      return false;
    } catch (const CLI::ParseError& error) {
      fail("{}. See `{} --help`", error.what(), app_.get_name());
    }
  }

 private:
  void add(const std::string& name, const std::string& form, const std::string& help,
           const std::function<void(std::string)>& store) {
    app_.add_option(name, help)->option_text(form)->take_all()->each(store);
  }

  CLI::App app_;
};

void describe_device(Parser& parser, RunArguments& run) {
  parser.value("--gpu", "NAME|FILE.toml", run.gpu, "The GPU to simulate (default: h100)");
  parser.values("--set", "KEY=VALUE", run.overrides,
                "Override a key of its description; repeatable");
  parser.value("--devices", "N", run.devices, "How many of that GPU there are (default: 1)");
  parser.value("--threads", "N", run.threads, "Host threads (default: all available cores)");
  parser.value("--max-cycles", "N", run.max_cycles, "Stop a launch there and say where it is");
  parser.value("--firmware", "FILE.elf", run.firmware, "Your own firmware for the QuCo unit");
}

void describe_machine(Parser& parser, RunArguments& run) {
  describe_device(parser, run);
  parser.value("--scheduler", "NAME|FILE.so", run.scheduler,
               "lrr, gto, two-level, wpsas or a plug-in (default: the GPU's)");
  parser.value("--cache-control", "none|all", run.cache_control,
               "With all, empty L2 before each timed launch (default: none)");
}

void describe_common(Parser& parser, RunArguments& run) {
  parser.value("--json", "FILE", run.json, "Write a report; %p becomes the process id");
  parser.values("--nvcc-flags", "\"...\"", run.nvcc_flags, "More options for compiling FILE.cu");
  parser.flag("--quiet", run.quiet, "No summary and no progress bar");
}

void describe_exports(Parser& parser, RunArguments& run) {
  parser.value("--html", "FILE", run.html, "Write a report for a browser");
  parser.value("--baseline", "OLD.json", run.baseline, "Compare with this report in --html");
  parser.value("--trace", "FILE", run.trace, "Write a timeline for Perfetto");
  parser.value("--csv", "FILE", run.csv, "Write a table with a row for each launch");
}

void describe_run(Parser& parser, RunArguments& run) {
  describe_machine(parser, run);
  parser.value("--mode", "timing|functional|sampled", run.mode,
               "Count cycles (default), only compute, or estimate cycles");
  parser.value("--stress", "SEED|FIRST-LAST", run.stress,
               "Look for missing fences: reorder warps, stores and loads");
  parser.value("--kernel", "REGEX", run.kernel, "Time only kernels whose name holds a match");
  parser.value("--launch-skip", "N", run.launch_skip, "Do not time the first N of those launches");
  parser.value("--launch-count", "N", run.launch_count, "Time at most N launches");
  parser.value("--max-waves", "N", run.max_waves,
               "Time N waves of blocks and extrapolate; the output is then invalid");
  parser.value("--advice", "on|off|full", run.advice,
               "Say why kernels are slow (default: on, if it is shown)");
  parser.values("--apply", "reconverge,placement", run.apply,
                "Apply these to the kernels that they speed up");
  parser.values("--place", "ARRAY=MEMORY,...", run.place,
                "Place these arrays, such as arg0=shared");
  parser.value("--placer", "POLICY", run.placer, "How to choose placements (default: paths)");
  parser.value("--save-plan", "FILE", run.save_plan, "Save reconvergence for `nvcc --plan`");
  describe_common(parser, run);
  describe_exports(parser, run);
}

/// Returns false if the user asked for help, and has had it.
bool parse_up_to_program(Parser& parser, const Words& words, Words& program) {
  // The parser never sees the program's arguments, so it cannot take or alter any.
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
    const std::string name = word->substr(0, word->find('='));
    if (!parser.takes_value(name)) continue;
    const bool missing = *word == name ? ++word == words.end() : *word == name + "=";
    if (missing) fail("{} needs a value", name);
  }
  if (!parser.parse(Words(words.begin(), word))) return false;
  if (word != words.end() && *word == "--") ++word;
  program.assign(word, words.end());
  return true;
}

int run(const Words& words) {
  Parser parser("run", "[OPTIONS] PROGRAM|FILE.cu [ARGS...]",
                "Simulates a CUDA program and reports on its kernels. Options come first; all "
                "that follows the program is the program's.");
  RunArguments arguments;
  describe_run(parser, arguments);
  if (!parse_up_to_program(parser, words, arguments.program)) return 0;
  return run_command(to_request(arguments));
}

int find_bugs(const Words& words) {
  Parser parser("check", "[OPTIONS] PROGRAM|FILE.cu [ARGS...]",
                "Runs a CUDA program, and reports bad addresses, undefined values, races, misused "
                "barriers and copies that were not waited for. The status is 1 if there are any.");
  RunArguments run{.check = true};
  describe_device(parser, run);
  parser.value("--kernel", "REGEX", run.kernel, "Report only on kernels whose name holds a match");
  parser.value("--launch-skip", "N", run.launch_skip, "Leave out the first N of those launches");
  parser.value("--launch-count", "N", run.launch_count, "Report on at most N launches");
  describe_common(parser, run);
  describe_exports(parser, run);
  return parse_up_to_program(parser, words, run.program) ? run_command(to_request(run)) : 0;
}

int optimize(const Words& words) {
  Parser parser("optimize", "[OPTIONS] PROGRAM|FILE.cu [ARGS...]",
                "Tries placement and reconvergence on each kernel, and keeps what is faster and "
                "leaves the same bytes in memory.");
  OptimizeArguments arguments;
  parser.value("--save", "FILE", arguments.save, "Save a plan for `warpwise nvcc --plan`");
  parser.flag("--measure", arguments.measure, "Keep only what also wins on this machine's GPU");
  parser.value("--build", "\"...\"", arguments.build,
               "For --measure: builds a PROGRAM from scratch");
  parser.value("--runner", "\"...\"", arguments.runner, "For --measure: runs programs on the GPU");
  RunArguments& run = arguments.run;
  describe_machine(parser, run);
  parser.value("--kernel", "REGEX", run.kernel, "Try only kernels whose name holds a match");
  parser.value("--launch-skip", "N", run.launch_skip, "Do not try the first N of those launches");
  parser.value("--launch-count", "N", run.launch_count, "Try at most N launches");
  parser.values("--place", "ARRAY=MEMORY,...", run.place, "Try this placement, and no other");
  parser.value("--placer", "POLICY", run.placer, "How to propose placements (default: paths)");
  describe_common(parser, run);
  return parse_up_to_program(parser, words, run.program) ? optimize_command(arguments) : 0;
}

int diff(const Words& words) {
  Parser parser("diff", "OLD.json NEW.json [--fail-above 3%]",
                "Compares two reports. The status is 1 if a launch is slower or missing.");
  std::optional<std::string> before;
  std::optional<std::string> after;
  std::optional<std::string> limit;
  parser.positional("OLD.json", before, "The baseline, from `warpwise run --json`");
  parser.positional("NEW.json", after, "The report to judge");
  parser.value("--fail-above", "PERCENT", limit, "How much slower a launch may be (default: 0%)");
  if (!parser.parse(words)) return 0;
  if (!before || !after) fail("diff needs two reports. See `warpwise diff --help`");
  return diff_command(*before, *after, limit);
}

void gpus(const Words& words) {
  Parser parser("gpus", "[--set KEY=VALUE]... [NAME|FILE.toml]",
                "Lists the built-in GPU descriptions, or prints one as TOML.");
  std::optional<std::string> name;
  Words overrides;
  parser.positional("NAME", name, "A built-in description, or a file");
  parser.values("--set", "KEY=VALUE", overrides, "Override a key; repeatable");
  if (parser.parse(words)) gpus_command(name, overrides);
}

void opt(const Words& words) {
  Parser parser("opt", "[--pass NAME[,NAME]] IN.ptx [-o OUT.ptx]",
                "Parses PTX, applies passes to it and prints it.");
  std::optional<std::string> input;
  std::optional<std::string> output;
  Words pass_lists;
  parser.positional("IN.ptx", input, "The input; - for standard input");
  parser.value("-o,--output", "OUT.ptx", output, "The output (default: standard output)");
  parser.values("--pass", "NAME[,NAME]", pass_lists, "Passes to apply, in order (default: none)");
  if (!parser.parse(words)) return;
  if (!input) fail("opt needs a PTX file. See `warpwise opt --help`");

  Words passes;
  for (const std::string& list : pass_lists) append(passes, split(list, ','));
  opt_command(*input, output.value_or("-"), passes);
}

void list_operations(const Words& words) {
  Parser parser("lower", "[OPTIONS] FILE.ptx|FILE.cu",
                "Lists the operations that the simulator issues for each kernel.");
  std::optional<std::string> input;
  RunArguments arguments;
  parser.positional("FILE", input, "PTX, or CUDA source");
  parser.value("--gpu", "NAME|FILE.toml", arguments.gpu, "The GPU to lower for (default: h100)");
  parser.values("--set", "KEY=VALUE", arguments.overrides, "Override a key; repeatable");
  parser.value("--kernel", "REGEX", arguments.kernel, "Only kernels whose name holds a match");
  parser.value("--json", "FILE", arguments.json, "Write the listing there, as JSON");
  parser.values("--nvcc-flags", "\"...\"", arguments.nvcc_flags, "More options for FILE.cu");
  if (!parser.parse(words)) return;
  if (!input) fail("lower needs a file. See `warpwise lower --help`");
  lower_command(*input, arguments);
}

void instructions(const Words& words) {
  Parser parser("instructions", "", "Prints which PTX instructions run, as Markdown.");
  if (parser.parse(words)) instructions_command();
}

int calibrate(const Words& words) {
  Parser parser("calibrate", "[OPTIONS]",
                "Measures this machine's GPU, and writes its description.");
  CalibrateArguments arguments;
  parser.value("-o,--output", "FILE.toml", arguments.output,
               "The output (default: standard output)");
  parser.value("--base", "NAME|FILE.toml", arguments.base,
               "Supplies what is not measured (default: the nearest)");
  parser.value("--simulate", "NAME|FILE.toml", arguments.simulate,
               "Measure a simulated GPU instead");
  parser.values("--set", "KEY=VALUE", arguments.overrides, "Override a key of that; repeatable");
  parser.flag("--quick", arguments.quick, "Short runs with no repeats, as in the simulator");
  return parser.parse(words) ? calibrate_command(arguments) : 0;
}

int dispatch(const Words& words) {
  if (words.empty()) fail("a command is needed\n\n{}", kHelp);
  const std::string& command = words[0];
  const Words rest(words.begin() + 1, words.end());

  if (command == "run") return run(rest);
  if (command == "check") return find_bugs(rest);
  if (command == "diff") return diff(rest);
  if (command == "optimize") return optimize(rest);
  if (command == "calibrate") return calibrate(rest);
  if (command == "sweep") return sweep_command(rest);
  if (command == "nvcc") nvcc_command(rest);
  if (command == "gpus") {
    gpus(rest);
  } else if (command == "opt") {
    opt(rest);
  } else if (command == "instructions") {
    instructions(rest);
  } else if (command == "lower") {
    list_operations(rest);
  } else if (is_one_of(command, {"--help", "-h", "help"})) {
    write_stdout(kHelp);
  } else if (command == "--version") {
    write_stdout(text("warpwise {}\n", WARPWISE_VERSION));
  } else {
    fail("`{}` is not a command\n\n{}", command, kHelp);
  }
  return 0;
}

}  // namespace
}  // namespace warpwise::cli

int main(int argc, char** argv) {
  using namespace warpwise::cli;
  return exit_status_of([&] { return dispatch(Words(argv + 1, argv + argc)); });
}
