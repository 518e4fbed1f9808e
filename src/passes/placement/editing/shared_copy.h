#pragma once

#include <cstdint>
#include <span>

#include "passes/placement/editing/emitter.h"

namespace warpwise::passes::editing {

struct SharedCopy {
  Operand to;  // Both addresses are aligned to 16 bytes.
  Operand from;
  Operand bytes;
  uint32_t capacity = 0;  // The most that `bytes` can be.
};

/// All the threads of a block make the copies together, and then wait for each other.
void copy_into_shared(std::span<const SharedCopy> copies, const Emitter& out);

}  // namespace warpwise::passes::editing
