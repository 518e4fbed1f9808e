#pragma once

#include <algorithm>
#include <cstdint>

#include "base/bits.h"

// The shape of the loop in which a block copies an array to shared memory. The code that writes it
// and the model that costs it both follow this.

namespace warpwise::passes {

constexpr uint32_t kChunkBytes = 16;
constexpr uint32_t kChunksInFlight = 4;  // For each thread. Each takes four registers.

/// What each thread loads before it waits. A small copy takes fewer, to spare registers.
inline uint32_t chunks_per_turn(uint32_t capacity) {
  constexpr uint32_t kUsualThreads = 128;
  return std::clamp(divide_up(capacity, kChunkBytes * kUsualThreads), 1U, kChunksInFlight);
}

}  // namespace warpwise::passes
