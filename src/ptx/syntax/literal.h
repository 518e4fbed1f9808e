#pragma once

#include <string>
#include <string_view>

#include "ptx/syntax/lexer.h"

namespace warpwise::ptx::syntax {

/// Sets the kind and value of `token` from `spelling`. False if that is no number, or is too large.
bool read_number(std::string_view spelling, Token& token);

/// Between a string's value and its spelling, which has quotes and C's escapes.
std::string unquote(std::string_view spelling);
std::string quote(std::string_view value);

}  // namespace warpwise::ptx::syntax
