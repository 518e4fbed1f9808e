#pragma once

#include "alu/atomic.h"

namespace warpwise::alu {

/// The rule for 4 or 8 `bytes` of a vector of `type` in global memory. Null if PTX has no such
/// atomic.
AtomicRule vector_atomic_rule(std::string_view operation, ptx::Type type, unsigned bytes);

}  // namespace warpwise::alu
