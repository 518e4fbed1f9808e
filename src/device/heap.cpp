#include "device/heap.h"

#include <algorithm>

#include "base/bits.h"
#include "check/ledger.h"

namespace warpwise::device {
namespace {

constexpr uint64_t kHeapGapBytes = 48;
/// Enough for the gaps of the smallest blocks.
constexpr uint64_t kCheckedHeapFactor = 4;

}  // namespace

uint64_t Heap::allocate(uint64_t bytes, Memory& memory, uint64_t capacity, uint64_t alignment) {
  constexpr uint64_t kAlignment = 16;
  if (capacity == 0 || bytes > capacity) return 0;
  if (!exists_) {
    ledger_ = memory.ledger();
    room_ = capacity;
    const uint64_t roomy = std::min(capacity * kCheckedHeapFactor, memory.free_bytes() / 2);
    const auto region = memory.allocate(ledger_ != nullptr ? std::max(capacity, roomy) : capacity,
                                        MemoryKind::kDevice, Owner::kHeap);
    if (!region) return 0;
    free_.give(region->address, region->bytes);
    exists_ = true;
  }
  const uint64_t size = round_up(std::max<uint64_t>(bytes, 1), kAlignment);
  const std::optional<uint64_t> address =
      ledger_ != nullptr ? take_apart(size, alignment) : free_.take(size, alignment);
  if (!address) return 0;
  size_at_.emplace(*address, size);
  if (ledger_ != nullptr) ledger_->add(*address, bytes, "malloc in a kernel", false);
  return *address;
}

std::optional<uint64_t> Heap::take_apart(uint64_t size, uint64_t alignment) {
  if (size > room_) return std::nullopt;
  std::optional<uint64_t> address = free_.take(size + kHeapGapBytes, alignment);
  for (; !address && !resting_.empty(); resting_.pop_front()) {
    free_.give(resting_.front().first, resting_.front().second + kHeapGapBytes);
    address = free_.take(size + kHeapGapBytes, alignment);
  }
  if (address) room_ -= size;
  return address;
}

bool Heap::release(uint64_t address) {
  const auto block = size_at_.find(address);
  if (block == size_at_.end()) return address == 0;
  if (ledger_ != nullptr) {
    ledger_->remove(address);
    room_ += block->second;
    resting_.emplace_back(*block);
  } else {
    free_.give(address, block->second);
  }
  size_at_.erase(block);
  return true;
}

}  // namespace warpwise::device
