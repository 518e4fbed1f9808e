#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

namespace warpwise::cli {

/// Writes "warpwise: message" to standard error, with control characters made harmless.
void say(std::string_view message);

/// Writes to standard error in one piece, so that the program's output cannot land inside.
void write_stderr(std::string_view bytes);

/// For commands that run no program. Throws an Error if the bytes cannot be written.
void write_stdout(std::string_view bytes);

struct TerminalSize {
  size_t rows = 0;
  size_t columns = 0;

  bool operator==(const TerminalSize&) const = default;
};

/// Of standard error, if that is a terminal.
std::optional<TerminalSize> terminal_size();

/// Returns the status of `command`; if it throws, says why and returns 125, or that of the signal
/// that interrupted it.
int exit_status_of(const std::function<int()>& command);

}  // namespace warpwise::cli
