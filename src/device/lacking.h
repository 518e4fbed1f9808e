#pragma once

#include <string>

#include "ptx/ast.h"
#include "spec/gpu.h"

namespace warpwise::device {

/// The instructions of `compute.lacks` that the kernel or its callees use, as a list for a message:
/// "shfl.sync.down.b32, ld.global.nc.f32". It has one example of each entry, and may be empty.
std::string lacking_instructions(const ptx::Module& module, const ptx::Function& kernel,
                                 const spec::Gpu& gpu);

}  // namespace warpwise::device
