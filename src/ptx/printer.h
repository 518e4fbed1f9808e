#pragma once

#include <string>

#include "ptx/ast.h"

namespace warpwise::ptx {

/// Text that ptxas assembles to the same machine code as the text that `module` came from.
std::string print(const Module& module);

/// As in a module, without indentation or semicolon: for messages and listings.
std::string print(const Instruction& instruction);
std::string print(const Operand& operand);

}  // namespace warpwise::ptx
