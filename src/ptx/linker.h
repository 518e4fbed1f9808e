#pragma once

#include <vector>

#include "ptx/ast.h"

namespace warpwise::ptx {

/// Joins separately compiled modules (nvcc -rdc) into one.
///
/// External names stay as they are. So do internal ones, unless another module has the name: then
/// the one from modules[i] becomes renamed_symbol(name, i). A name that no module defines stays
/// declared .extern, as vprintf and dynamic shared memory must. Throws an Error if a name is
/// defined twice, or if its declaration and definition disagree.
Module link(std::vector<Module> modules);

/// To find what modules[module_index] called `name`, look for this first and then for `name`.
std::string renamed_symbol(std::string_view name, size_t module_index);

}  // namespace warpwise::ptx
