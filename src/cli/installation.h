#pragma once

#include <string>
#include <string_view>

namespace warpwise::cli {

/// The folder above this executable's: an installation's prefix, or the build folder.
std::string installed_prefix();

/// Where one of warpwise's own files or folders belongs, given its place in the build folder, such
/// as "lib/libcudart.so.13". It is found from this executable, so the whole can move.
std::string installed_path(std::string_view relative_path);

/// As above, but throws an Error if the file is missing.
std::string installed_file(std::string_view relative_path);

/// Whether the path leads to `warpwise` or `warpwise-nvcc`.
bool is_our_executable(const std::string& path);

}  // namespace warpwise::cli
