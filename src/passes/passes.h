#pragma once

#include <string_view>
#include <vector>

#include "ptx/ast.h"

namespace warpwise::passes {

/// Throws an Error that lists the passes if `name` is not one.
void run_pass(std::string_view name, ptx::Module& module);

std::vector<std::string_view> pass_names();

}  // namespace warpwise::passes
