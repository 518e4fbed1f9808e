#pragma once

#include "ptx/ast.h"

namespace warpwise::passes::analysis {

/// Whether any code of the module may write a variable, or pass its address to code that may.
bool module_may_write(const ptx::Module& module, const ptx::Variable& variable);

}  // namespace warpwise::passes::analysis
