#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "ptx/ast.h"
#include "ptx/syntax/lexer.h"

namespace warpwise::ptx::syntax {

/// The size of an element of the array in scope with this name, or 0 if there is none.
using ElementSize = std::function<uint64_t(const std::string&)>;

/// What follows the "@".
Operand parse_guard(Lexer& lexer);

/// The rest of the instruction that starts with `mnemonic`, and its semicolon.
Instruction parse_instruction(Lexer& lexer, const Token& mnemonic, const ElementSize& element_size);

}  // namespace warpwise::ptx::syntax
