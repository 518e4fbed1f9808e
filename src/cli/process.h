#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/environment.h"
#include "cli/words.h"

namespace warpwise::cli {

/// A program to start. No shell reads any of it.
struct Command {
  std::string path;
  Words arguments;    // Beginning with the program's name.
  Words environment;  // NAME=VALUE, replacing or adding to our own.
  // Descriptors to use in place of our standard streams. The second is for output and errors.
  std::optional<int> input;
  std::optional<int> output;
};

struct Exit {
  int status = 0;  // 128 plus the signal, if there is one.
  int signal = 0;
  double cpu_seconds = 0;  // This and the next include the descendants that it waited for.
  uint64_t peak_rss_bytes = 0;
};

/// A child process. It is killed if it is still running when this is destroyed.
class Child {
 public:
  /// Given `output`, the child reads only `command.input` and writes both streams there; else it
  /// shares ours. Throws an Error if it cannot start.
  explicit Child(const Command& command, std::optional<int> output = std::nullopt);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Nothing while it runs.
  const std::optional<Exit>& poll();
  Exit wait();

  /// Does nothing once it has ended.
  void send_signal(int signal) const;

 private:
  void collect(int options);

  pid_t id_ = 0;
  std::optional<Exit> exit_;
};

struct Captured {
  int status = 0;
  std::string output;  // Standard output and error together.
};

Captured run_and_capture(const Command& command);

/// Turns this process into the command. Throws an Error if it cannot.
[[noreturn]] void become(const Command& command);

/// The executable files of this name in the folders of PATH, in order.
Words find_on_path(const std::string& name);

}  // namespace warpwise::cli
