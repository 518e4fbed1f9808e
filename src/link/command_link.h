#pragma once

#include <string_view>

#include "device/observer.h"
#include "device/options.h"

namespace warpwise::link {

/// The simulated process's end of its connection to `warpwise run`. Each record is sent at once,
/// so a crash loses none. With no command around the process, options are the defaults and
/// messages go to standard error.
class CommandLink : public device::Observer {
 public:
  /// Connects on first use. Never destroyed, since programs call CUDA from exit handlers.
  static CommandLink& instance();

  virtual const device::Options& options() const = 0;

  /// The program made a call that warpwise does not provide. It goes on, and the run ends with 125.
  virtual void unsupported(std::string_view message) = 0;

  /// warpwise cannot go on. Flushes the program's output and ends the process with 125.
  [[noreturn]] virtual void abort_run(std::string_view message) = 0;
};

}  // namespace warpwise::link
