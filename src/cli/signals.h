#pragma once

#include <csignal>
#include <optional>

#include "cli/files.h"
#include "cli/process.h"

namespace warpwise::cli {

struct Signal {
  int number = 0;
  bool from_terminal = false;  // If so, our children have had it too.

  /// Ctrl-C, or another request to end the run.
  bool asks_to_end() const { return number != SIGCHLD && number != SIGTSTP && number != SIGPIPE; }
};

/// Holds back the signals that would end or suspend this process, and queues them with SIGCHLD, so
/// that one loop can deal with them and then tidy up. They stay held until the process ends.
class Signals {
 public:
  Signals();

  /// Readable while a signal is queued.
  const Descriptor& descriptor() const { return descriptor_; }

  /// Does not wait.
  std::optional<Signal> take();
  Signal wait();

  /// Does what a queued SIGTSTP would have done. Returns when the process is resumed.
  static void suspend();

 private:
  Descriptor descriptor_;
};

/// Thrown when a signal ends a run before its program has started.
struct Interrupted {
  int signal = 0;
};

/// As a shell gives it.
inline int status_after(Interrupted interrupted) { return 128 + interrupted.signal; }

/// Passes on a request to end, kills the child at the second, and then throws Interrupted.
Exit wait_for(Child& child, Signals& signals);

}  // namespace warpwise::cli
