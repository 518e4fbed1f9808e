#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace warpwise::device {

/// Keeps free ranges of addresses. It hands out the smallest that fits, and the lowest of equals,
/// so the same calls give the same addresses.
class RangeAllocator {
 public:
  /// Free ranges are never joined across a multiple of `boundary`, unless that is 0.
  explicit RangeAllocator(uint64_t boundary = 0) : boundary_(boundary) {}

  std::optional<uint64_t> take(uint64_t bytes, uint64_t alignment = 1);

  /// Adds a range, new or taken earlier. Returns the size of the free range that it is now part of.
  uint64_t give(uint64_t address, uint64_t bytes);

  /// Forgets the free range that starts at `address`.
  void remove(uint64_t address);

 private:
  bool joins_at(uint64_t address) const { return boundary_ == 0 || address % boundary_ != 0; }
  void insert(uint64_t address, uint64_t bytes);

  uint64_t boundary_;
  std::map<uint64_t, uint64_t> size_at_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;  // Size, then address.
};

}  // namespace warpwise::device
