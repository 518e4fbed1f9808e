#pragma once

#include "cli/words.h"

namespace warpwise::cli {

/// Becomes the Python package's `warpwise.sweep`, which reads the words. Returns only after
/// answering that package's own question, `--describe-source TARGET FILE.cu FLAGS...`.
int sweep_command(const Words& words);

}  // namespace warpwise::cli
