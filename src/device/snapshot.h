#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "device/heap.h"
#include "device/memory.h"

namespace warpwise::device {

/// The contents of all memory that kernels can address. Stretches of zeros take no room.
class Snapshot {
 public:
  Snapshot(const Memory& memory, Heap heap);

  /// Throws a Refusal, and changes nothing, if a saved allocation has been freed.
  void restore(Memory& memory, Heap& heap) const;

 private:
  struct Piece {
    uint64_t address;
    std::vector<std::byte> bytes;
  };

  std::vector<Allocation> allocations_;
  std::vector<Piece> pieces_;
  Heap heap_;
};

}  // namespace warpwise::device
