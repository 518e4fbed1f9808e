#pragma once

#include <functional>
#include <vector>

#include "ptx/ast.h"

namespace warpwise::ptx {

/// Told of the bytes that a name is about to gain. It may throw.
using NoteGrowth = std::function<void(size_t)>;

/// Takes the .global and .const variables out of a function's body. They last as long as the module
/// does, so nothing else need tell them from its own. Each is renamed "FUNCTION$NAME$NUMBER".
std::vector<Variable> hoist_module_variables(Function& function, const NoteGrowth& note_growth);

}  // namespace warpwise::ptx
