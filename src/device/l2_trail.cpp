#include "device/l2_trail.h"

namespace warpwise::device {

void L2Trail::add(const Copy& copy) {
  const bool within = copy.direction == Direction::kDeviceToDevice;
  if (within || copy.direction == Direction::kToHost) add(copy.from, copy.extent, false);
  if (within || copy.direction == Direction::kToDevice) add(copy.to, copy.extent, true);
}

void L2Trail::add(const Place& place, const Extent& extent, bool written) {
  // Each GPU's L2 sees its own end of a copy between two.
  if (memory_.peer_at(place.address) != nullptr) return;
  const uint64_t start = memory_.simulated_address(place.address);
  for (uint64_t slice = 0; slice < extent.depth; ++slice) {
    for (uint64_t row = 0; row < extent.height; ++row) {
      add(Range{start + row * place.row_pitch + slice * place.slice_pitch, extent.width, written});
    }
  }
}

void L2Trail::add(const Range& range) {
  if (!ranges_.empty()) {
    Range& last = ranges_.back();
    if (last.written == range.written && last.address + last.bytes == range.address) {
      last.bytes += range.bytes;
      return;
    }
  }
  if (ranges_.size() == kMaxRanges) ranges_.pop_front();
  ranges_.push_back(range);
}

}  // namespace warpwise::device
