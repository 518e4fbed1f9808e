#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/bits.h"

namespace warpwise::exec {

struct LineAccess {
  uint32_t line;      // A simulated address, in lines.
  uint32_t deferred;  // Its entry in the store buffer, or StoreBuffer::kNone.
  uint8_t sectors;    // A bit for each.
  uint8_t repeats;    // Of an atomic: the most lanes that take turns at one address.
  bool partial;       // Its lanes have too few bytes to fill those sectors.
};

/// What the last memory operation touched. It is all that the timing model needs to know of it.
struct Footprint {
  uint32_t shared_wavefronts = 0;
  uint32_t l1_wavefronts = 0;  // The passes over L1's banks that the lines' data need.
  uint32_t line_count = 0;
  uint32_t constant_count = 0;
  uint32_t texel_words = 0;  // Of a texture fetch: the passes through the filter, a word each.
  std::array<uint32_t, kWarpSize> constant_storage;
  // A fetch from between two levels of a volume has 16 texels.
  std::array<LineAccess, size_t{16} * kWarpSize> line_storage;

  void clear() { shared_wavefronts = l1_wavefronts = line_count = constant_count = 0; }
  /// Global and local memory.
  std::span<const LineAccess> lines() const { return {line_storage.data(), line_count}; }
  /// The distinct addresses in constant memory and in the kernel's parameters.
  std::span<const uint32_t> constants() const { return {constant_storage.data(), constant_count}; }
};

}  // namespace warpwise::exec
