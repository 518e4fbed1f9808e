#include "cli/sweep_command.h"

#include "base/error.h"
#include "cli/compile_cache.h"
#include "cli/console.h"
#include "cli/files.h"
#include "cli/installation.h"
#include "cli/process.h"
#include "link/defaults.h"

namespace warpwise::cli {
namespace {

/// Prints how `run` would compile a source, an empty line, and the files that nvcc would read.
void describe_source(const std::string& target, const std::string& source, const Words& flags) {
  const Words arguments = source_arguments(source, flags, target);
  write_stdout(text("{}\n\n{}", join(arguments, "\n"), join(source_inputs(arguments), "\n")));
}

std::string find_python() {
  std::string chosen = environment_variable("WARPWISE_PYTHON");
  if (chosen.find('/') != std::string::npos) return chosen;
  if (chosen.empty()) {
    // The environment that a wheel was put in has its extras, and need not be active.
    const std::string prefix = installed_prefix();
    std::string own = prefix + "/bin/python3";
    const bool is_environment =
        is_regular_file(prefix + "/pyvenv.cfg") || is_regular_file(prefix + "/conda-meta/history");
    if (is_environment && is_executable_file(own)) return own;
  }
  const std::string name = chosen.empty() ? "python3" : chosen;
  const Words found = find_on_path(name);
  if (found.empty()) {
    fail("sweep needs Python 3.11 or newer, and {} is not on PATH. Set WARPWISE_PYTHON to one",
         name);
  }
  return found[0];
}

}  // namespace

int sweep_command(const Words& words) {
  if (words.size() >= 3 && words[0] == "--describe-source") {
    describe_source(words[1], words[2], Words(words.begin() + 3, words.end()));
    return 0;
  }
  const std::string python = find_python();
  Command command{
      .path = python,
      .arguments = {python, installed_file("lib/python/warpwise/sweep/start.py"),
                    real_path("/proc/self/exe").value_or(""), text("{}", link::available_cores())}};
  append(command.arguments, words);
  become(command);
}

}  // namespace warpwise::cli
