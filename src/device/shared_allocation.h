#pragma once

#include <cstdint>

namespace warpwise::device {

/// Says where another process can find an allocation. It fits in CUDA's handles of 64 bytes.
struct SharedAllocation {
  int32_t process = 0;
  int32_t descriptor = 0;
  uint64_t inode = 0;   // Tells the file from a later one with the same descriptor.
  uint64_t offset = 0;  // In the file.
  uint64_t bytes = 0;
  uint64_t pool = 0;  // Its PoolId in that process, if it has one.

  bool operator==(const SharedAllocation&) const = default;
};

}  // namespace warpwise::device
