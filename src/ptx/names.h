#pragma once

#include <string>
#include <string_view>

namespace warpwise::ptx {

/// With -rdc, nvcc renames a static kernel "__nv_static_<length>_<file's id>_<name>".
std::string_view without_file_id(std::string_view name);

/// The name as C++ writes it. One that is not mangled stays as it is.
std::string demangle(std::string_view name);

/// "walk" for the mangled name of `void tree::walk<4>(float*)`.
std::string plain_name(std::string_view name);

}  // namespace warpwise::ptx
