#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ptx/ast.h"
#include "ptx/syntax/lexer.h"

namespace warpwise::ptx::syntax {

/// Takes .visible, .extern, .weak or .common, if one is ahead.
Linkage parse_linkage(Lexer& lexer);

/// Whether a state space is ahead, which starts a declaration of variables.
bool at_variable(const Lexer& lexer);

/// `.reg .b32 a, b<4>;`
std::vector<Variable> parse_variables(Lexer& lexer, Linkage linkage);

/// `(.param .u64 a, .reg .b32 b)`, if it is ahead.
std::vector<Variable> parse_parameters(Lexer& lexer);

/// The list after .attribute. Sets `managed` if it has .managed, and returns the rest as text.
std::string parse_attributes(Lexer& lexer, bool& managed);

}  // namespace warpwise::ptx::syntax
