#pragma once

#include <string>
#include <vector>

namespace warpwise::link {

/// The folders that may hold nvcc and ptxas, best first. docs/install.md gives the order.
/// `libraries` is the folder of warpwise's own.
std::vector<std::string> toolkit_folders(const std::string& libraries);

}  // namespace warpwise::link
