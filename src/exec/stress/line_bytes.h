#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "exec/lane_kernels.h"

namespace warpwise::exec::stress {

using Line = std::array<std::byte, kLineBytes>;

/// Bit i stands for byte i of a line.
using ByteMask = __uint128_t;
static_assert(sizeof(ByteMask) * 8 == kLineBytes);

inline ByteMask byte_run(uint32_t first, uint32_t count) {
  return ((ByteMask{1} << count) - 1) << first;
}

/// Touches no other byte of `to`: the host may be writing them.
inline void copy_masked(std::byte* to, const std::byte* from, ByteMask mask) {
  for (size_t half = 0; half < kLineBytes; half += 64) {
    for (auto left = static_cast<uint64_t>(mask >> half); left != 0;) {
      const int first = std::countr_zero(left);
      std::memcpy(to + half + first, from + half + first, std::countr_one(left >> first));
      left &= left + (uint64_t{1} << first);
    }
  }
}

}  // namespace warpwise::exec::stress
