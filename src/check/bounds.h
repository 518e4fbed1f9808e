#pragma once

#include <memory>
#include <vector>

#include "check/ledger.h"
#include "check/state.h"

namespace warpwise::check {

/// Finds the allocation or variable of an access, and reports those that have none.
class Bounds {
 public:
  Bounds(const exec::Grid& grid, const Ledger& ledger, Reporter& reporter);

  /// Null unless a live allocation holds all the bytes. It lasts until the next call for `pc`.
  Region* region(uint32_t pc, uint64_t address, uint64_t bytes) {
    std::shared_ptr<Region>& recent = recent_[pc];
    if (recent && recent->holds(address, bytes) && !recent->freed) return recent.get();
    recent = ledger_.nearest(address);
    return recent && recent->holds(address, bytes) && !recent->freed ? recent.get() : nullptr;
  }
  bool in_shared(uint32_t offset, uint64_t bytes) const;
  bool in_local(uint32_t offset, uint64_t bytes) const { return offset + bytes <= local_bytes_; }

  void report_outside(const Actor& actor, bool writes, const Location& location, uint32_t bytes);
  void report_misaligned(const Actor& actor, bool writes, const Location& location, uint32_t bytes);

 private:
  struct Range {
    uint32_t offset;
    uint32_t bytes;
  };

  const Ledger& ledger_;
  Reporter& reporter_;
  std::vector<std::shared_ptr<Region>> recent_;  // For each operation.
  std::vector<Range> shared_;
  uint32_t local_bytes_;
};

}  // namespace warpwise::check
