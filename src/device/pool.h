#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "device/memory.h"
#include "device/pool_attributes.h"
#include "device/timeline.h"

namespace warpwise::device {

/// A stream-ordered allocator. It keeps what is freed, and hands it out again to work that is sure
/// to come after the free.
class Pool {
 public:
  /// The free that a range of the pool still waits for. With no mark, any stream can have it.
  struct Pending {
    std::shared_ptr<const Mark> mark;
    uint64_t stream = 0;
  };
  using Usable = std::function<bool(const Pending&)>;

  struct Grant {
    Allocation allocation;
    Frontier after;  // The frees of what it reuses.
  };

  /// `max_bytes` is 0 for no limit.
  Pool(Memory& memory, MemoryKind kind, uint64_t max_bytes)
      : memory_(memory), kind_(kind), max_bytes_(max_bytes) {}

  /// From what the pool has: the smallest run of usable ranges that fits.
  std::optional<Grant> take(uint64_t bytes, const Usable& usable);
  /// Takes enough from the device for an allocation, or what its limit allows. False if nothing.
  bool grow(uint64_t bytes);
  void give(const Allocation& allocation, Pending pending);
  bool owns(const Allocation& allocation) const { return taken_.contains(allocation.address); }

  /// Takes note of the frees that have run.
  void settle();
  /// Gives unused memory back to the device, as long as `keep` bytes stay.
  void trim(uint64_t keep);

  PoolAttributes attributes;
  bool destroyed = false;  // It lives on until its allocations are freed.

 private:
  struct Range {
    uint64_t bytes = 0;
    Pending pending;
  };
  using Ranges = std::map<uint64_t, Range>;

  void insert(uint64_t address, Range range);
  /// Joins the range to the next one, if they are alike.
  bool join(Ranges::iterator range);
  Frontier carve(uint64_t address, uint64_t bytes);

  Memory& memory_;
  MemoryKind kind_;
  uint64_t max_bytes_;
  Ranges free_;
  std::map<uint64_t, uint64_t> taken_;  // The footprint at each address.
};

}  // namespace warpwise::device
