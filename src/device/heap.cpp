#include "device/heap.h"

#include <algorithm>

#include "base/bits.h"

namespace warpwise::device {

uint64_t Heap::allocate(uint64_t bytes, Memory& memory, uint64_t capacity, uint64_t alignment) {
  constexpr uint64_t kAlignment = 16;
  if (capacity == 0 || bytes > capacity) return 0;
  if (!exists_) {
    const auto region = memory.allocate(capacity, MemoryKind::kDevice, Owner::kHeap);
    if (!region) return 0;
    free_.give(region->address, region->bytes);
    exists_ = true;
  }
  const uint64_t size = round_up(std::max<uint64_t>(bytes, 1), kAlignment);
  const std::optional<uint64_t> address = free_.take(size, alignment);
  if (!address) return 0;
  size_at_.emplace(*address, size);
  return *address;
}

bool Heap::release(uint64_t address) {
  const auto block = size_at_.find(address);
  if (block == size_at_.end()) return address == 0;
  free_.give(address, block->second);
  size_at_.erase(block);
  return true;
}

}  // namespace warpwise::device
