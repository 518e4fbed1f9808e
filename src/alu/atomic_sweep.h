#pragma once

#include <cstddef>
#include <cstdint>

#include "alu/atomic.h"
#include "base/bits.h"

namespace warpwise::alu {

/// Applies an atomic rule at `base + offsets[lane]` for each of `lanes`, lowest first. `b`, `c` and
/// `old` are registers as wide as the memory, and `old` may be null or either of the others.
/// Returns whether memory changed.
using AtomicSweep = bool (*)(std::byte* base, const uint32_t* offsets, LaneMask lanes,
                             const std::byte* b, const std::byte* c, std::byte* old);

/// Null unless the rule is a common one on elements of this size.
AtomicSweep atomic_sweep(AtomicRule rule, unsigned bytes);

}  // namespace warpwise::alu
