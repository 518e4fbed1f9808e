#pragma once

#include <optional>
#include <string>

#include "cli/run_arguments.h"

namespace warpwise::cli {

/// `warpwise lower`: lists the operations that a run would issue for the kernels in a file.
/// Of `arguments` it reads the GPU, the kernel pattern, the JSON path and nvcc's flags.
void lower_command(const std::string& path, RunArguments arguments);

}  // namespace warpwise::cli
