#include "device/range_allocator.h"

#include <iterator>

#include "base/bits.h"

namespace warpwise::device {

std::optional<uint64_t> RangeAllocator::take(uint64_t bytes, uint64_t alignment) {
  for (auto range = by_size_.lower_bound({bytes, 0}); range != by_size_.end(); ++range) {
    const auto [size, begin] = *range;
    const uint64_t address = round_up(begin, alignment);
    const uint64_t padding = address - begin;
    if (padding > size - bytes) continue;
    remove(begin);
    insert(begin, padding);
    insert(address + bytes, size - bytes - padding);
    return address;
  }
  return std::nullopt;
}

uint64_t RangeAllocator::give(uint64_t address, uint64_t bytes) {
  const uint64_t end = address + bytes;
  if (const auto next = size_at_.find(end); next != size_at_.end() && joins_at(end)) {
    bytes += next->second;
    remove(end);
  }
  if (const auto next = size_at_.lower_bound(address); next != size_at_.begin()) {
    const auto [begin, size] = *std::prev(next);
    if (begin + size == address && joins_at(address)) {
      remove(begin);
      address = begin;
      bytes += size;
    }
  }
  insert(address, bytes);
  return bytes;
}

void RangeAllocator::remove(uint64_t address) {
  by_size_.erase({size_at_.at(address), address});
  size_at_.erase(address);
}

void RangeAllocator::insert(uint64_t address, uint64_t bytes) {
  if (bytes == 0) return;
  size_at_.emplace(address, bytes);
  by_size_.emplace(bytes, address);
}

}  // namespace warpwise::device
