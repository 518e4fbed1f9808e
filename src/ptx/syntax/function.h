#pragma once

#include "ptx/ast.h"
#include "ptx/syntax/array_scopes.h"
#include "ptx/syntax/lexer.h"

namespace warpwise::ptx::syntax {

/// A declaration or definition, from its .entry or .func. `arrays` has the module's so far.
Function parse_function(Lexer& lexer, Linkage linkage, ArrayScopes& arrays);

/// What follows .pragma, at any level.
Pragma parse_pragma(Lexer& lexer);

}  // namespace warpwise::ptx::syntax
