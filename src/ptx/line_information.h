#pragma once

#include <cstddef>
#include <string_view>

#include "ptx/ast.h"

namespace warpwise::ptx {

/// Whether a file is the toolkit's, the system's or ours. Code inlined from one counts at the line
/// of the user's that called it.
bool is_library_header(std::string_view path);

/// Adds the files of `module`, and the names of its inlined functions, to `linked`, and makes its
/// .loc directives refer to them there. `module_index` keeps its labels apart from other modules'.
void merge_line_information(Module& module, size_t module_index, Module& linked);

}  // namespace warpwise::ptx
