#pragma once

#include "ptx/ast.h"
#include "ptx/syntax/lexer.h"

namespace warpwise::ptx::syntax {

/// A declaration or definition, from its .entry or .func. `module` is what precedes it.
Function parse_function(Lexer& lexer, Linkage linkage, const Module& module);

/// What follows .pragma, at any level.
Pragma parse_pragma(Lexer& lexer);

}  // namespace warpwise::ptx::syntax
