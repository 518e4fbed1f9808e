#pragma once

#include <vector>

#include "ptx/ast.h"

namespace warpwise::ptx {

/// Takes the .global and .const variables out of a function's body. They last as long as the module
/// does, so nothing else need tell them from its own. Each is renamed "FUNCTION$NAME$NUMBER".
std::vector<Variable> hoist_module_variables(Function& function);

}  // namespace warpwise::ptx
