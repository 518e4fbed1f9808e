#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ptx/ast.h"

namespace warpwise::passes {

/// A mangled name without what nvcc derives from the file's path, or the linker from its place.
std::string stable_name(std::string_view name);

/// Sixteen hexadecimal digits that stand for the function's own code. They do not depend on line
/// information, the numbers of labels and registers, paths, the rest of the module, linking, or
/// whether the function has been fused. Plans store them, so they must stay as they are.
std::string fingerprint(const ptx::Module& module, const ptx::Function& function);

/// `roots`, and then the functions that they name, however indirectly, and that have a body.
std::vector<const ptx::Function*> reached_from(const ptx::Module& module,
                                               const std::vector<const ptx::Function*>& roots);

}  // namespace warpwise::passes
