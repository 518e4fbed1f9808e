#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "device/memory.h"

namespace warpwise::device {

/// Zeroed device memory that the program cannot tell is there.
class InternalBuffer {
 public:
  /// `purpose` ends the message if there is no room.
  InternalBuffer(uint64_t bytes, Memory& memory, std::string_view purpose) : memory_(memory) {
    const auto allocation = memory.allocate(bytes, MemoryKind::kDevice, Owner::kInternal);
    if (!allocation) fail("there is no room for {}", purpose);
    allocation_ = *allocation;
    memory.clear(allocation_);
  }
  ~InternalBuffer() { memory_.free(allocation_); }
  InternalBuffer(const InternalBuffer&) = delete;
  InternalBuffer& operator=(const InternalBuffer&) = delete;

  uint64_t address() const { return allocation_.address; }
  std::vector<std::byte> contents() const {
    return {exec::host_pointer(address()), exec::host_pointer(allocation_.end())};
  }

 private:
  Memory& memory_;
  Allocation allocation_;
};

}  // namespace warpwise::device
