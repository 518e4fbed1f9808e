#pragma once

#include <string>
#include <string_view>

namespace warpwise::cli {

/// The path of one of warpwise's own files, such as "lib/libcudart.so.13". It is found from this
/// executable, so the build folder can move. Throws an Error if it is missing.
std::string installed_file(std::string_view relative_path);

/// Whether the path leads to `warpwise` or `warpwise-nvcc`.
bool is_our_executable(const std::string& path);

}  // namespace warpwise::cli
