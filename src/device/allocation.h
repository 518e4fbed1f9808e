#pragma once

#include <cstdint>

namespace warpwise::device {

constexpr uint64_t kAllocationAlignment = 512;

enum class MemoryKind : uint8_t { kDevice, kConstant, kManaged, kPinned, kRegistered };

enum class Owner : uint8_t {
  kProgram,
  kModule,  // A variable.
  kPool,    // The program's, from a memory pool.
  kGraph,   // The program's, from a graph's allocation node.
  kMapped,  // The program's, joined from addresses and memory that it manages apart.
  kHeap,    // What malloc in a kernel draws on.
  /// A probe's log, a variable of placed code, or a grid's barrier. The program cannot tell that it
  /// is there.
  kInternal,
};

struct Allocation {
  uint64_t address = 0;
  uint64_t bytes = 0;  // As asked for.
  MemoryKind kind = MemoryKind::kDevice;
  Owner owner = Owner::kProgram;
  uint32_t flags = 0;   // The caller's own; they change nothing here.
  uint32_t device = 0;  // The ordinal of the one that it was made on.
  uint64_t serial = 0;  // Once it is listed. No two of a device have the same.

  uint64_t end() const { return address + bytes; }
  bool on_host() const { return kind == MemoryKind::kPinned || kind == MemoryKind::kRegistered; }
  bool host_can_access() const { return on_host() || kind == MemoryKind::kManaged; }

  bool operator==(const Allocation& other) const {
    return address == other.address && bytes == other.bytes && kind == other.kind &&
           owner == other.owner && flags == other.flags && device == other.device;
  }
};

}  // namespace warpwise::device
