#pragma once

#include <cstdint>
#include <map>

#include "device/allocation.h"
#include "device/shared_allocation.h"
#include "exec/global_memory.h"

namespace warpwise::device {

/// The pages of an arena that other processes see too. An exported page moves into a file in
/// memory, at its offset in the arena, and an imported one is a view of another process's file.
class ProcessPages {
 public:
  explicit ProcessPages(const exec::GlobalMemory& arena) : arena_(arena) {}
  ~ProcessPages();
  ProcessPages(const ProcessPages&) = delete;
  ProcessPages& operator=(const ProcessPages&) = delete;

  /// As on a GPU, it takes along whatever shares its pages. Nothing may write them meanwhile.
  SharedAllocation export_allocation(const Allocation& allocation);
  /// The whole pages that hold it appear at `address`. Throws a Refusal if its process has gone.
  void import_allocation(const SharedAllocation& shared, uint64_t address);
  /// Makes those pages private and zero again.
  void forget(uint64_t address, uint64_t bytes);
  bool empty() const { return pages_.empty(); }

  static uint64_t bytes_of_pages(const SharedAllocation& shared);

 private:
  enum class Role : uint8_t { kExported, kImported };

  void open_file();

  const exec::GlobalMemory& arena_;
  int file_ = -1;
  std::map<uint64_t, Role> pages_;
};

}  // namespace warpwise::device
