#pragma once

#include <sys/types.h>

#include <optional>

#include "cli/files.h"
#include "cli/signals.h"

namespace warpwise::cli {

/// Gives several runs of a program the same standard input. A file is rewound, and a pipe is
/// recorded as the first run reads it. A terminal serves only the first run.
class InputReplay {
 public:
  /// Signals must be held back already, since it may start a thread.
  explicit InputReplay(const Signals& signals);

  /// For the next run.
  Descriptor next();

 private:
  bool first_ = true;
  off_t start_;
  std::optional<TemporaryFile> recording_;
};

}  // namespace warpwise::cli
