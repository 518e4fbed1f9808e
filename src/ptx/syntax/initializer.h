#pragma once

#include "ptx/ast.h"
#include "ptx/syntax/lexer.h"

namespace warpwise::ptx::syntax {

/// Reads what follows the "=" of a declaration, and sizes an array that was declared with [].
void parse_initializer(Lexer& lexer, Variable& variable);

/// How many values each level of braces holds, outermost first. A vector is the innermost level.
std::vector<uint64_t> brace_extents(const Variable& variable);

}  // namespace warpwise::ptx::syntax
