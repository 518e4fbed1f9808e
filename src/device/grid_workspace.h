#pragma once

#include <cstdint>

#include "base/error.h"
#include "device/memory.h"

namespace warpwise::device {

/// What the driver gives each cooperative launch: two words, its own size and the grid's barrier.
class GridWorkspace {
 public:
  explicit GridWorkspace(Memory& memory) : memory_(memory) {
    const auto allocation = memory.allocate(kBytes, MemoryKind::kDevice, Owner::kInternal);
    if (!allocation) fail("there is no room for the barrier of a cooperative launch");
    allocation_ = *allocation;
    memory.clear(allocation_);
    *reinterpret_cast<uint32_t*>(exec::host_pointer(address())) = kBytes;
  }
  ~GridWorkspace() { memory_.free(allocation_); }
  GridWorkspace(const GridWorkspace&) = delete;
  GridWorkspace& operator=(const GridWorkspace&) = delete;

  uint64_t address() const { return allocation_.address; }

 private:
  static constexpr uint32_t kBytes = 8;

  Memory& memory_;
  Allocation allocation_;
};

}  // namespace warpwise::device
