#include "device/snapshot.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/status.h"

namespace warpwise::device {
namespace {

constexpr uint64_t kPieceBytes = uint64_t{64} << 10;

bool all_zero(const std::byte* bytes, uint64_t count) {
  return bytes[0] == std::byte{0} && std::memcmp(bytes, bytes + 1, count - 1) == 0;
}

}  // namespace

Snapshot::Snapshot(const Memory& memory, Heap heap) : heap_(std::move(heap)) {
  for (const auto& [start, allocation] : memory.allocations()) {
    allocations_.push_back(allocation);
    for (uint64_t address = start; address < allocation.end(); address += kPieceBytes) {
      const uint64_t count = std::min(kPieceBytes, allocation.end() - address);
      const std::byte* bytes = exec::host_pointer(address);
      if (!all_zero(bytes, count)) pieces_.push_back({address, {bytes, bytes + count}});
    }
  }
}

void Snapshot::restore(Memory& memory, Heap& heap) const {
  for (const Allocation& saved : allocations_) {
    const Allocation* now = memory.find(saved.address);
    if (now == nullptr || *now != saved) {
      refuse(Status::kInvalidValue, "an allocation of {} bytes was freed after memory was saved",
             saved.bytes);
    }
  }
  if (!heap_.exists()) memory.free_all(Owner::kHeap);
  heap = heap_;
  for (const Allocation& saved : allocations_) memory.clear(saved);
  for (const Piece& piece : pieces_) {
    std::memcpy(exec::host_pointer(piece.address), piece.bytes.data(), piece.bytes.size());
  }
}

}  // namespace warpwise::device
