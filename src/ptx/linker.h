#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ptx/ast.h"

namespace warpwise::ptx {

/// Joins separately compiled modules (nvcc -rdc) into one.
///
/// External names stay as they are. So does an internal one, unless it is external elsewhere or an
/// earlier module has it: then that of modules[i] becomes renamed_symbol(name, i). A name that no
/// module defines stays declared .extern, as vprintf and dynamic shared memory must. Line
/// information survives, but the rest of the debug data does not. Throws an Error if a name is
/// defined twice, or if its declaration and definition disagree.
Module link(std::vector<Module> modules);

/// To find what modules[module_index] called `name`, look for this first and then for `name`.
std::string renamed_symbol(std::string_view name, size_t module_index);

}  // namespace warpwise::ptx
