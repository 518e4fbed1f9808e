#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "passes/placement/probe.h"

// An LRU cache holds what was touched within some window of time. So an array's histogram of reuse
// distances gives its misses for each window, and arrays that share a cache get the window in which
// their footprints together fill it. Time and distance count the warp accesses of one SM.

namespace warpwise::placer {

/// Windows grow by the square root of two, from none to about a million accesses.
constexpr size_t kWindows = 40;
using Curve = std::array<float, kWindows>;

uint32_t window_length(size_t window);

struct Misses {
  float all = 0;   // With no cache.
  Curve beyond{};  // Never rises.
};

struct Reuse {
  Curve footprint{};  // The mean bytes of the blocks that a window touches. Never falls.
  Misses requests;    // One for each block of an access.
  Misses pieces;      // What a miss fetches.
  Misses waits;       // Loads that overlap make one, which misses if any of their pieces does.

  void add(const Reuse& other, float share);
};

struct Touch {
  const passes::WarpAccess* access = nullptr;
  uint32_t time = 0;  // From 1.
  uint32_t wait = 0;  // Neighbours with the same number overlap.
  float weight = 1;   // The accesses of the launch that it stands for.
  /// When the warps began this turn. What another has missed since then is still on its way.
  uint32_t turn = UINT32_MAX;
};

struct Grain {
  uint32_t block_bytes = 0;
  uint32_t fetch_bytes = 0;

  bool operator==(const Grain&) const = default;
};

/// `touches` are one array's, in order, among `duration` accesses. A first touch that the weights
/// repeat more often than the extent has room for is taken as a distant reuse.
Reuse measure_reuse(std::span<const Touch> touches, uint32_t duration, Grain grain,
                    uint64_t extent_bytes);

}  // namespace warpwise::placer
