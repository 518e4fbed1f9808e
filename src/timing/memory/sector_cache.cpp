#include "timing/memory/sector_cache.h"

#include <algorithm>
#include <utility>

namespace warpwise::timing {

SectorCache::SectorCache(uint64_t lines, uint32_t ways)
    : ways_(ways), lines_(std::max<uint64_t>(lines, ways) * sizeof(CacheLine)) {
  reset(lines);
}

void SectorCache::reset(uint64_t lines) {
  const auto sets = static_cast<uint32_t>(std::max<uint64_t>(lines / ways_, 1));
  sets_ = hwy::Divisor(sets);
  sizes_.assign(sets, 0);
}

void SectorCache::clear() { std::ranges::fill(sizes_, 0); }

uint32_t SectorCache::set_of(uint32_t tag) const { return spread(tag, sets_); }

CacheLine& SectorCache::touch(uint32_t tag, uint8_t& evicted_dirty) {
  const uint32_t set = set_of(tag);
  CacheLine* const lines = lines_of(set);
  const uint32_t size = sizes_[set];
  // Searches and shifts in one pass, carrying each line one place down.
  CacheLine carried{.tag = tag};
  for (uint32_t way = 0; way < size; ++way) {
    std::swap(carried, lines[way]);
    if (carried.tag == tag) return lines[0] = carried;
  }
  if (size < ways_) {
    lines[sizes_[set]++] = carried;
  } else {
    evicted_dirty = carried.dirty;
  }
  return lines[0];
}

CacheLine* SectorCache::find(uint32_t tag) {
  const uint32_t set = set_of(tag);
  CacheLine* const end = lines_of(set) + sizes_[set];
  CacheLine* const found = std::ranges::find(lines_of(set), end, tag, &CacheLine::tag);
  return found != end ? found : nullptr;
}

}  // namespace warpwise::timing
