#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "device/allocation.h"
#include "device/process_pages.h"
#include "device/range_allocator.h"
#include "exec/global_memory.h"

namespace warpwise::check {
class Ledger;
}

namespace warpwise::device {

/// Everything allocated on, or made known to, one GPU.
///
/// As on a GPU, a large allocation has pages of its own and small ones share theirs. So a kernel
/// that overruns a small one damages its neighbour, and faults only when it leaves the page.
///
/// What Owner::kInternal has lies apart, takes none of the capacity, and is listed nowhere. Running
/// work can therefore allocate, clear and free it without the device's lock.
///
/// Addresses are unified: the calls that take an address or an allocation also serve those of
/// peers.
class Memory {
 public:
  struct Held {
    Allocation allocation;
    uint64_t version = 0;  // New at each `note_write`. No two allocations ever have the same.
  };

  /// `capacity` bounds device memory. Managed and host memory do not count against it.
  /// With `keeps_apart`, no allocation starts where another ends, so that the placer can tell which
  /// of them any pointer belongs to.
  /// A `ledger` hears of every allocation. They then lie far apart, and freed addresses rest for a
  /// while, so that a stray access finds nothing.
  explicit Memory(uint64_t capacity, bool keeps_apart = false, uint32_t device = 0,
                  check::Ledger* ledger = nullptr);

  /// Another GPU's, before either has allocated anything.
  void add_peer(Memory& peer);

  /// Gives nothing if there is no room. `bytes` is not 0.
  std::optional<Allocation> allocate(uint64_t bytes, MemoryKind kind, Owner owner = Owner::kProgram,
                                     uint32_t flags = 0, uint64_t alignment = kAllocationAlignment);
  void register_host(uint64_t address, uint64_t bytes, uint32_t flags);

  /// Freeing has two steps, because queued work may still use the memory: `retire` hides it from
  /// the host's calls, and `release` takes it from kernels and gives its pages back to the host.
  void retire(const Allocation& allocation);
  void release(const Allocation& allocation);
  void free(Allocation allocation);
  void free_all(Owner owner);

  // For pools and graphs, which lay out allocations of their own.

  /// The room for one, with a gap if they are kept apart.
  uint64_t spaced(uint64_t bytes) const;
  /// Whole pages, mapped.
  std::optional<uint64_t> lend(uint64_t bytes, MemoryKind kind, uint64_t alignment) {
    return take_pages(bytes, kind, Owner::kProgram, alignment);
  }
  void take_back(uint64_t address, uint64_t bytes, MemoryKind kind) {
    give_pages(address, bytes, kind, Owner::kProgram);
  }
  /// Whole pages' addresses alone. Their owner maps them, and says how much capacity it uses.
  std::optional<uint64_t> reserve(uint64_t bytes) {
    return pages_.take(bytes, exec::GlobalMemory::kPageBytes);
  }
  void unreserve(uint64_t address, uint64_t bytes) { pages_.give(address, bytes); }
  void recharge(uint64_t before, uint64_t after) { device_bytes_ += after - before; }
  /// `list` shows an allocation to the host's calls until `retire`, and `hold` to kernels.
  void list(const Allocation& allocation) {
    (allocations_[allocation.address] = allocation).serial = ++last_version_;
  }
  void hold(const Allocation& allocation);
  void let_go(const Allocation& allocation);

  // For other processes: see Device::export_memory.

  SharedAllocation export_allocation(const Allocation& allocation);
  uint64_t import_allocation(const SharedAllocation& shared);
  void close_import(uint64_t address);
  bool shared_with_processes() const { return !process_pages_.empty(); }

  /// Sets every byte to zero, without touching the pages of a large allocation.
  void clear(const Allocation& allocation);

  /// The allocation that holds `address`, if any.
  const Allocation* find(uint64_t address) const;
  /// The same as kernels see it, from allocation to release, and on this GPU only.
  const Held* find_held(uint64_t address) const;
  /// The host has changed the allocation that holds `address`, if any does.
  void note_write(uint64_t address);
  const std::map<uint64_t, Allocation>& allocations() const { return allocations_; }

  bool in_arena(uint64_t address) const {
    return global_.holds(address) || global_.peer_at(address) != nullptr;
  }
  check::Ledger* ledger() const { return ledger_; }
  uint32_t device() const { return device_; }
  /// Whether either of two GPUs has enabled access to the other.
  bool are_linked(uint32_t device, uint32_t other) const;
  bool shared_with_host() const { return host_accessible_count_ != 0 || shared_with_processes(); }
  uint64_t free_bytes() const { return capacity_ - device_bytes_; }
  exec::GlobalMemory& global() { return global_; }
  const exec::GlobalMemory& global() const { return global_; }

 private:
  struct Import {
    SharedAllocation shared;
    uint32_t openings = 1;
  };

  struct Pools {
    RangeAllocator whole;
    RangeAllocator shared{exec::GlobalMemory::kPageBytes};
  };

  /// Gives its addresses back for reuse. A large one's pages are gone already.
  void recycle(const Allocation& allocation);
  /// The same for the oldest of the resting ones, until the others take at most so many bytes.
  void end_rest(uint64_t bytes);
  void enter_in_ledger(const Allocation& allocation) const;
  /// Of addresses that are left unused after the allocation's footprint.
  uint64_t gap_after(uint64_t bytes, MemoryKind kind, Owner owner) const;
  /// The `gap` is not mapped, and takes none of the capacity.
  std::optional<uint64_t> take_pages(uint64_t bytes, MemoryKind kind, Owner owner,
                                     uint64_t alignment, uint64_t gap = 0);
  void give_pages(uint64_t address, uint64_t bytes, MemoryKind kind, Owner owner);
  void unmap_pages(uint64_t address, uint64_t bytes, MemoryKind kind, Owner owner);
  RangeAllocator& whole_pages(MemoryKind kind, Owner owner);
  RangeAllocator& shared_pages(MemoryKind kind, Owner owner);
  Pools& placer_pools(MemoryKind kind);
  void add(const Allocation& allocation);
  Memory& owner_of(const Allocation& allocation);
  const Memory& of_device(uint32_t device) const;
  /// The first of this GPU's allocations that overlaps the range.
  const Allocation* find_own(uint64_t address, uint64_t bytes) const;
  const Allocation* find_any(uint64_t address, uint64_t bytes) const;

  uint64_t capacity_;
  bool keeps_apart_;
  uint32_t device_;
  check::Ledger* ledger_;
  std::deque<Allocation> resting_;
  uint64_t resting_bytes_ = 0;
  std::vector<Memory*> peers_;
  exec::GlobalMemory global_;
  ProcessPages process_pages_{global_};
  std::map<uint64_t, Import> imports_;
  RangeAllocator pages_;
  RangeAllocator implicit_pages_;
  RangeAllocator constant_pages_;
  std::map<std::pair<MemoryKind, Owner>, RangeAllocator> shared_pages_;
  Pools placer_constants_;
  Pools placer_globals_;
  std::map<uint64_t, Allocation> allocations_;
  std::map<uint64_t, Held> held_;
  uint64_t last_version_ = 0;
  uint64_t device_bytes_ = 0;
  uint64_t host_accessible_count_ = 0;
};

}  // namespace warpwise::device
