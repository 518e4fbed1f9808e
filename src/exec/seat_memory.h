#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "base/bits.h"
#include "base/zeroed_memory.h"

namespace warpwise::exec {

/// Zeroed room for each block that may become resident in a launch without a clock.
///
/// Most launches need only the first. If that is small it comes from the heap, since mapping and
/// touching new pages would take longer than a short launch does.
class SeatMemory {
 public:
  SeatMemory(size_t seats, size_t bytes_each) : seats_(seats), bytes_each_(bytes_each) {
    if (bytes_each <= kMostFromHeap) first_.resize(divide_up(bytes_each, sizeof(Line)));
  }

  std::byte* of(size_t seat) {
    if (seat == 0 && !first_.empty()) return first_.front().bytes.data();
    if (all_.size() == 0) all_ = ZeroedMemory(seats_ * bytes_each_);
    return all_.data() + seat * bytes_each_;
  }

 private:
  static constexpr size_t kMostFromHeap = 96 << 10;

  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  size_t seats_;
  size_t bytes_each_;
  std::vector<Line> first_;
  ZeroedMemory all_;
};

}  // namespace warpwise::exec
