#pragma once

#include <string>

#include "ptx/ast.h"
#include "spec/gpu.h"

namespace warpwise::device {

/// A warning with one example of each entry of `compute.lacks` that the kernel or its callees use.
/// Empty if there is none.
std::string lacking_warning(const ptx::Module& module, const ptx::Function& kernel,
                            const spec::Gpu& gpu);

}  // namespace warpwise::device
