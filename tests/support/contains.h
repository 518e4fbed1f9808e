#pragma once

#include <doctest/doctest.h>

#include <string>
#include <string_view>

#include "base/error.h"

namespace warpwise::test {

inline void check_contains(const std::string& whole, std::string_view part) {
  CHECK_MESSAGE(whole.find(part) != std::string::npos, text("'{}' lacks '{}'", whole, part));
}

}  // namespace warpwise::test
