#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <exception>

#include "base/error.h"
#include "cli/files.h"
#include "cli/signals.h"
#include "link/socket.h"
#include "report/format.h"

namespace warpwise::cli {
namespace {

/// A name from the user's input can be of any length. No path is long enough to be cut.
std::string without_endless_words(std::string_view message) {
  constexpr size_t kLongest = 4096;
  constexpr size_t kKept = 60;
  std::string shorter;
  while (!message.empty()) {
    const size_t length = std::min(message.find_first_of(" \n"), message.size() - 1) + 1;
    const std::string_view word = message.substr(0, length);
    shorter += length <= kLongest
                   ? std::string(word)
                   : text("{}...{}", word.substr(0, kKept), word.substr(length - kKept));
    message.remove_prefix(length);
  }
  return shorter;
}

}  // namespace

void say(std::string_view message) {
  while (message.ends_with('\n')) message.remove_suffix(1);
  write_stderr(text("warpwise: {}\n", report::printable_lines(without_endless_words(message))));
}

void write_stderr(std::string_view bytes) { write_all(STDERR_FILENO, bytes); }

void write_stdout(std::string_view bytes) {
  if (!write_all(STDOUT_FILENO, bytes)) fail("cannot write to standard output: {}", last_error());
}

std::optional<TerminalSize> terminal_size() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  // A terminal that was never told its size says zero.
  if (size.ws_row == 0 || size.ws_col == 0) return TerminalSize{24, 80};
  return TerminalSize{size.ws_row, size.ws_col};
}

int exit_status_of(const std::function<int()>& command) {
  try {
    return command();
  } catch (const Interrupted& interrupted) {
    say("interrupted");
    return status_after(interrupted);
  } catch (const std::exception& error) {
    say(text("error: {}", error.what()));
    return link::kCannotRun;
  }
}

}  // namespace warpwise::cli
