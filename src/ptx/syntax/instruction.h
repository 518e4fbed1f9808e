#pragma once

#include "ptx/ast.h"
#include "ptx/syntax/array_scopes.h"
#include "ptx/syntax/lexer.h"

namespace warpwise::ptx::syntax {

/// What follows the "@".
Operand parse_guard(Lexer& lexer);

/// The rest of the instruction that starts with `mnemonic`, and its semicolon.
Instruction parse_instruction(Lexer& lexer, const Token& mnemonic, const ArrayScopes& arrays);

}  // namespace warpwise::ptx::syntax
