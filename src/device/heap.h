#pragma once

#include <cstdint>
#include <deque>
#include <map>

#include "device/memory.h"
#include "device/range_allocator.h"

namespace warpwise::device {

/// malloc and free in kernels. It takes its memory from the GPU at the first malloc.
class Heap {
 public:
  /// Gives 0 if there is no room. `capacity` matters only until the heap exists.
  uint64_t allocate(uint64_t bytes, Memory& memory, uint64_t capacity, uint64_t alignment = 1);

  /// False for an address that is neither null nor in use.
  bool release(uint64_t address);

  bool exists() const { return exists_; }

 private:
  /// With a ledger: a gap follows each block, and freed blocks are the last to be used again.
  std::optional<uint64_t> take_apart(uint64_t size, uint64_t alignment);

  bool exists_ = false;
  check::Ledger* ledger_ = nullptr;
  uint64_t room_ = 0;  // With a ledger, the region is larger than the heap.
  std::deque<std::pair<uint64_t, uint64_t>> resting_;
  RangeAllocator free_;
  std::map<uint64_t, uint64_t> size_at_;
};

}  // namespace warpwise::device
