#pragma once

#include <algorithm>
#include <cstdint>

namespace warpwise::device {

enum class PoolId : uint64_t {};

/// A number of bytes, and the most that it has been.
struct Gauge {
  uint64_t current = 0;
  uint64_t high = 0;

  void set(uint64_t bytes) {
    current = bytes;
    high = std::max(high, bytes);
  }
};

/// A pool's attributes, as in cudaMemPoolAttr. Graphs' memory has only the two gauges.
struct PoolAttributes {
  bool follows_events = true;
  bool opportunistic = true;
  bool adds_dependencies = true;
  uint64_t release_threshold = 0;
  Gauge reserved;
  Gauge used;
};

/// Pools and graphs take memory from the device in multiples of this.
constexpr uint64_t kPoolGrainBytes = uint64_t{32} << 20;

}  // namespace warpwise::device
