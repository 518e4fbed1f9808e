#pragma once

#include "ptx/ast.h"

namespace warpwise::passes::analysis {

/// A module whose last function is the kernel, with its roundings pinned and its calls inlined. It
/// keeps only the variables and system calls that the kernel names. Throws a Refusal.
ptx::Module whole_kernel(const ptx::Module& module, const ptx::Function& kernel);

}  // namespace warpwise::passes::analysis
