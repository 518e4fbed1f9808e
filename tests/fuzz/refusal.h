#pragma once

#include <doctest/doctest.h>

#include <string>
#include <string_view>

#include "base/error.h"

namespace warpwise::fuzz {

template <typename Work>
void check_refused(std::string_view part, Work work) {
  std::string message = "no error";
  try {
    work();
  } catch (const Error& error) {
    message = error.what();
  }
  CHECK_MESSAGE(message.find(part) != std::string::npos,
                text("'{:.300}' lacks '{}'", message, part));
}

/// `pattern` once for each number below `count`, which it may use as {0}.
inline std::string repeated(size_t count, const char* pattern) {
  std::string all;
  for (size_t index = 0; index < count; ++index) {
    all += format_arguments(pattern, fmt::make_format_args(index));
  }
  return all;
}

}  // namespace warpwise::fuzz
