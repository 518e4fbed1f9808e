#pragma once

#include <string>
#include <string_view>

#include "ptx/ast.h"

namespace warpwise::ptx {

/// Throws an Error that starts with "origin:line:column:" if the text is not PTX.
Module parse(std::string_view text, std::string origin);

}  // namespace warpwise::ptx
