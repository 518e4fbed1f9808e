// `warpwise nvcc` as one executable, for build systems that take only a compiler's path.

#include "cli/console.h"
#include "cli/nvcc.h"

int main(int argc, char** argv) {
  using namespace warpwise::cli;
  return exit_status_of([&]() -> int { nvcc_command(Words(argv + 1, argv + argc)); });
}
