#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include "device/transfer.h"
#include "exec/global_memory.h"

namespace warpwise::device {

/// The device memory that copies and fills have touched since a timed launch last ran. L2 hears of
/// it only when the next one needs that, so that other programs never pay for an engine.
class L2Trail {
 public:
  explicit L2Trail(const exec::GlobalMemory& memory) : memory_(memory) {}

  void add(const Copy& copy);
  void add(const Fill& fill) { add(fill.to, fill.extent, true); }

  /// To an engine, or to sampled mode's shadow of its L2.
  void move_to(auto& l2) {
    for (const Range& range : ranges_)
      l2.pass_through_l2(range.address, range.bytes, range.written);
    clear();
  }
  void clear() { ranges_.clear(); }

 private:
  struct Range {
    uint64_t address;  // Simulated.
    uint64_t bytes;
    bool written;
  };

  /// Beyond this, the oldest are forgotten.
  static constexpr size_t kMaxRanges = size_t{1} << 16;

  void add(const Place& place, const Extent& extent, bool written);
  void add(const Range& range);

  const exec::GlobalMemory& memory_;
  std::deque<Range> ranges_;
};

}  // namespace warpwise::device
