#include "device/pool.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/bits.h"

namespace warpwise::device {

std::optional<Pool::Grant> Pool::take(uint64_t bytes, const Usable& usable) {
  if (bytes > attributes.reserved.current) return std::nullopt;
  const uint64_t footprint = memory_.spaced(bytes);
  std::optional<std::pair<uint64_t, uint64_t>> best;  // Size, then address.
  for (auto range = free_.begin(); range != free_.end();) {
    const uint64_t start = range->first;
    uint64_t end = start;
    while (range != free_.end() && range->first == end && usable(range->second.pending)) {
      end += (range++)->second.bytes;
    }
    if (end == start) ++range;
    if (end - start >= footprint && (!best || end - start < best->first)) {
      best = {end - start, start};
    }
  }
  if (!best) return std::nullopt;
  const uint64_t address = best->second;
  taken_[address] = footprint;
  attributes.used.set(attributes.used.current + bytes);
  return Grant{{address, bytes, kind_, Owner::kPool, 0, memory_.device()},
               carve(address, footprint)};
}

bool Pool::grow(uint64_t bytes) {
  if (bytes > memory_.global().size()) return false;
  const uint64_t reserved = attributes.reserved.current;
  uint64_t more = round_up(memory_.spaced(bytes), kPoolGrainBytes);
  if (max_bytes_ != 0 && max_bytes_ < memory_.global().size()) {
    // Less may do, if it lies next to a free range. A gap after the allocation does not count.
    const uint64_t for_gap = more - round_up(bytes, kPoolGrainBytes);
    const uint64_t limit = round_up(max_bytes_, kPoolGrainBytes) + for_gap;
    if (reserved >= limit) return false;
    more = std::min(more, limit - reserved);
  }
  const std::optional<uint64_t> address = memory_.lend(more, kind_, kPoolGrainBytes);
  if (!address) return false;
  attributes.reserved.set(reserved + more);
  insert(*address, {more});
  return true;
}

void Pool::give(const Allocation& allocation, Pending pending) {
  attributes.used.current -= allocation.bytes;
  insert(allocation.address, {taken_.extract(allocation.address).mapped(), std::move(pending)});
}

void Pool::settle() {
  for (auto& [address, range] : free_) {
    if (range.pending.mark && range.pending.mark->end_ns) range.pending = {};
  }
  for (auto range = free_.begin(); range != free_.end();) {
    if (!join(range)) ++range;
  }
}

void Pool::trim(uint64_t keep) {
  uint64_t& reserved = attributes.reserved.current;
  if (reserved <= keep) return;
  for (const auto& [address, range] : Ranges(free_)) {
    const uint64_t first = round_up(address, kPoolGrainBytes);
    const uint64_t end = address + range.bytes;
    if (range.pending.mark || first >= end) continue;
    const uint64_t bytes =
        std::min(end - first, reserved - keep) / kPoolGrainBytes * kPoolGrainBytes;
    if (bytes == 0) continue;
    const uint64_t last = end / kPoolGrainBytes * kPoolGrainBytes;
    free_.erase(address);
    if (last - bytes > address) free_[address] = {last - bytes - address};
    if (end > last) free_[last] = {end - last};
    memory_.take_back(last - bytes, bytes, kind_);
    reserved -= bytes;
  }
}

void Pool::insert(uint64_t address, Range range) {
  const auto place = free_.emplace(address, std::move(range)).first;
  join(place);
  if (place != free_.begin()) join(std::prev(place));
}

bool Pool::join(Ranges::iterator range) {
  const auto next = std::next(range);
  if (next == free_.end() || next->first != range->first + range->second.bytes) return false;
  Pending& mine = range->second.pending;
  const Pending& other = next->second.pending;
  if (!mine.mark != !other.mark || mine.stream != other.stream) return false;
  if (mine.mark && mine.mark->ticket < other.mark->ticket) mine = other;
  range->second.bytes += next->second.bytes;
  free_.erase(next);
  return true;
}

Frontier Pool::carve(uint64_t address, uint64_t bytes) {
  Frontier frees;
  for (const uint64_t end = address + bytes; address < end;) {
    const Range range = free_.extract(address).mapped();
    frees.add(range.pending.mark);
    address += range.bytes;
    if (address > end) free_[end] = {address - end, range.pending};
  }
  return frees;
}

}  // namespace warpwise::device
