#pragma once

#include <fmt/base.h>

#include <stdexcept>
#include <string>

namespace warpwise {

/// warpwise cannot do the job. The message says what is wrong, where, and what to do.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Formatting goes through one compiled function, which keeps <fmt/format.h> out of most files.
std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <typename... Args>
std::string text(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
}

/// Throws an Error with the formatted message.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Error(format_arguments(pattern.get(), fmt::make_format_args(arguments...)));
}

}  // namespace warpwise
