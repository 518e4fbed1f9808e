#pragma once

#include <span>
#include <string>
#include <vector>

#include "passes/plan.h"
#include "ptx/ast.h"

// A plan's placement travels in its kernel's PTX, from the compiler to the placer that is linked
// into the program. So it survives separate compilation, and cannot meet other code.

namespace warpwise::passes {

/// "arg0 to texture, table to shared"
std::string to_text(const std::vector<ArrayMove>& moves);

/// Adds declarations that change no instruction.
void write_orders(ptx::Function& kernel, std::span<const ArrayMove> moves);

std::vector<ArrayMove> read_orders(const ptx::Function& kernel);

}  // namespace warpwise::passes
