// `warpwise nvcc` as one executable, for build systems that take only a compiler's path. Through
// lib/nvcc/cicc, a link or a script, it is also the stand-in for that step of nvcc.

#include "cli/cicc.h"
#include "cli/console.h"
#include "cli/nvcc.h"

int main(int argc, char** argv) {
  using namespace warpwise::cli;
  return exit_status_of([&] {
    const Words arguments(argv + 1, argv + argc);
    if (std::string_view(argv[0]).ends_with("/cicc")) return cicc_command(arguments);
    if (!arguments.empty() && arguments[0] == "--as-cicc") {
      return cicc_command(Words(argv + 2, argv + argc));
    }
    nvcc_command(arguments);
  });
}
