#pragma once

#include <cstddef>

#include "ptx/ast.h"

namespace warpwise::ptx {

/// Adds the files of `module`, and the names of its inlined functions, to `linked`, and makes its
/// .loc directives refer to them there. `module_index` keeps its labels apart from other modules'.
void merge_line_information(Module& module, size_t module_index, Module& linked);

}  // namespace warpwise::ptx
