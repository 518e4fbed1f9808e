#pragma once

#include "lower/kernel_context.h"

namespace warpwise::lower {

/// Turns one function of the kernel's call graph into operations on unlimited registers.
Routine decode(KernelContext& context, const ptx::Function& function);

}  // namespace warpwise::lower
