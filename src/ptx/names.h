#pragma once

#include <string>
#include <string_view>

namespace warpwise::ptx {

/// The name as C++ writes it. One that is not mangled stays as it is.
std::string demangle(std::string_view name);

/// "walk" for the mangled name of `void tree::walk<4>(float*)`.
std::string plain_name(std::string_view name);

}  // namespace warpwise::ptx
