#pragma once

#include <string>

#include "ptx/ast.h"

namespace warpwise::lower {

/// Names an instruction that no decoder takes, with the reason if one is known.
std::string describe_refused(const ptx::Instruction& instruction);

}  // namespace warpwise::lower
