#pragma once

#include <cstdint>

namespace warpwise::lower {

/// What ptxas gave a kernel, for each thread.
struct Resources {
  uint32_t registers = 0;
  uint32_t frame_bytes = 0;  // Its local variables and its spills.
};

}  // namespace warpwise::lower
