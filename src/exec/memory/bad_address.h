#pragma once

#include <cstdint>
#include <string>

#include "exec/grid.h"

namespace warpwise::exec {

/// Names an address that a kernel may not use, and its likely cause. It follows "reads 4 bytes at".
std::string describe_bad_address(ptx::Space space, uint64_t address, const Grid& grid);

}  // namespace warpwise::exec
