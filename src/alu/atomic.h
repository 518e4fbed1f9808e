#pragma once

#include <cstdint>
#include <string_view>

#include "ptx/type.h"

namespace warpwise::alu {

/// The value that an atomic leaves in memory. Values are bit patterns in the low bits; the rest of
/// the arguments may be anything. For cas, `b` is the value compared and `c` the one stored.
using AtomicRule = uint64_t (*)(uint64_t old, uint64_t b, uint64_t c);

/// `operation` is "add", "cas", "inc" and so on. Null if PTX has no such atomic. The space matters
/// because atom.add.f32 flushes subnormals in global memory and keeps them in shared memory.
AtomicRule atomic_rule(std::string_view operation, ptx::Type type, ptx::Space space);

}  // namespace warpwise::alu
