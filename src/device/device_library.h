#pragma once

#include "ptx/ast.h"

namespace warpwise::device {

/// Gives a body to each function that the module only declares and NVIDIA's driver would supply.
void define_driver_functions(ptx::Module& module);

}  // namespace warpwise::device
