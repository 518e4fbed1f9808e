#include "timing/memory/sector_cache.h"

#include <algorithm>

namespace warpwise::timing {

namespace {

bool has_factor(uint32_t number) {
  for (uint32_t factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) return true;
  }
  return false;
}

}  // namespace

SectorCache::SectorCache(uint64_t lines, uint32_t ways, Indexing indexing,
                         std::unique_ptr<GuardedPolicy> policy)
    : ways_(ways),
      indexing_(indexing),
      lines_(std::max<uint64_t>(lines, ways) * sizeof(CacheLine)),
      policy_(std::move(policy)) {
  reset(lines);
}

void SectorCache::reset(uint64_t lines) {
  auto sets = static_cast<uint32_t>(std::max<uint64_t>(lines / ways_, 1));
  while (indexing_ == Indexing::kPrime && has_factor(sets)) --sets;
  sets_ = hwy::Divisor(sets);
  sizes_.assign(sets, 0);
  if (policy_ != nullptr) policy_->reset(sets);
}

void SectorCache::clear() {
  std::ranges::fill(sizes_, 0);
  if (policy_ != nullptr) policy_->reset(sets_.GetDivisor());
}

CacheLine& SectorCache::touch(uint32_t tag, uint8_t& evicted_dirty) {
  const uint32_t set = set_of(tag);
  CacheLine* const lines = lines_of(set);
  const uint32_t size = sizes_[set];
  // One pass both searches and moves the more recent lines back.
  CacheLine carried{.tag = tag};
  for (CacheLine& line : std::span(lines, size)) {
    const bool found = line.tag == tag;
    std::swap(line, carried);
    if (found) return lines[0] = carried;
  }
  if (size == ways_) {
    evicted_dirty = carried.dirty;
  } else {
    lines[sizes_[set]++] = carried;
  }
  return lines[0];
}

CacheLine& SectorCache::ask_policy(uint32_t tag, uint8_t& evicted_dirty, plugin::Access access) {
  access.set = set_of(tag);
  CacheLine* const lines = lines_of(access.set);
  if (CacheLine* const held = find(tag)) {
    policy_->hit(access, static_cast<unsigned>(held - lines));
    return *held;
  }
  uint16_t& size = sizes_[access.set];
  const std::optional<unsigned> way = policy_->miss(access, size);
  if (!way) return passing_ = {.tag = tag, .bypassed = true};
  if (*way == size) {
    ++size;
    policy_->fill(access, *way, std::nullopt);
  } else {
    evicted_dirty = lines[*way].dirty;
    policy_->fill(access, *way, evicted_dirty != 0);
  }
  return lines[*way] = {.tag = tag};
}

CacheLine* SectorCache::find(uint32_t tag) {
  const uint32_t set = set_of(tag);
  CacheLine* const end = lines_of(set) + sizes_[set];
  CacheLine* const found = std::ranges::find(lines_of(set), end, tag, &CacheLine::tag);
  return found != end ? found : nullptr;
}

}  // namespace warpwise::timing
