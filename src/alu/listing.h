#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "alu/alu.h"

namespace warpwise::alu {

/// A row of the instruction table, for one of its opcodes.
struct ListedForm {
  std::string_view opcode;
  std::string syntax;  // As in Form, with its sets written out, and with no opcode.
  Cost cost;
};

/// The whole table, by opcode and then in the order of matching. A vmad with a minus sign on an
/// operand has the modifier "minus_ab" or "minus_c".
std::vector<ListedForm> list_forms();

}  // namespace warpwise::alu
