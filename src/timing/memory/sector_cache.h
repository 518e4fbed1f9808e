#pragma once

#include <hwy/base.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/prefetch.h"
#include "base/zeroed_memory.h"
#include "timing/cycle.h"
#include "timing/plugins/guarded_policy.h"

namespace warpwise::timing {

/// Spreads `value` over the buckets. Consecutive values fill them evenly, and strided ones do not
/// all land in one.
inline uint32_t spread(uint32_t value, const hwy::Divisor& buckets) {
  constexpr uint32_t kGoldenRatio = 0x9E3779B1;
  const uint32_t round = buckets.Divide(value);
  const uint32_t count = buckets.GetDivisor();
  const auto rotation = static_cast<uint32_t>(uint64_t{round * kGoldenRatio} * count >> 32);
  const uint32_t bucket = value - round * count + rotation;
  return bucket < count ? bucket : bucket - count;
}

struct CacheLine {
  uint32_t tag = 0;
  // A bit for each sector.
  uint8_t valid = 0;
  uint8_t dirty = 0;
  uint8_t filling = 0;    // Valid, but here only at `ready`.
  bool bypassed = false;  // It stands in for a line that the cache does not keep.
  uint64_t ready = 0;
};

/// The tags of a set-associative cache with LRU replacement, or a plug-in's. It holds no data.
class SectorCache {
 public:
  enum class Indexing : uint8_t {
    kHashed,
    /// Modulo a prime. It may leave a few lines unused, but any range that fits has no conflicts,
    /// however few the ways.
    kPrime,
  };

  SectorCache(uint64_t lines, uint32_t ways, Indexing indexing = Indexing::kHashed,
              std::unique_ptr<GuardedPolicy> policy = nullptr);

  /// Empties the cache, and from now on uses only this many of its lines.
  void reset(uint64_t lines);
  void clear();

  /// Makes the line the most recent of its set. If it was absent it has no valid sector, and
  /// `evicted_dirty` is set to the dirty sectors of the line that it replaced. The reference holds
  /// until the next call.
  CacheLine& touch(uint32_t tag, uint8_t& evicted_dirty);
  CacheLine& touch(uint32_t tag) {
    uint8_t unused = 0;
    return touch(tag, unused);
  }

  /// The same for a cache that may have a policy. `describe` gives the access that it sees.
  template <typename Describe>
  CacheLine& access(uint32_t tag, uint8_t& evicted_dirty, Describe describe) {
    if (policy_ == nullptr) [[likely]] {
      return touch(tag, evicted_dirty);
    }
    return ask_policy(tag, evicted_dirty, describe());
  }

  CacheLine* find(uint32_t tag);
  /// Every place where the line that `access` has just given can be until the cache is reset.
  std::span<CacheLine> ways_around(CacheLine& line) {
    return {&line, policy_ == nullptr ? ways_ : 1};
  }

  /// Asks the host to fetch the line's set. The tags of a whole GPU outgrow the host's caches.
  void prefetch(uint32_t tag) const {
    const uint32_t set = set_of(tag);
    const bool one_line = ways_ * sizeof(CacheLine) <= kHostLineBytes;
    if (one_line) prefetch_line(&sizes_[set]);
    const uint32_t used = one_line ? 1 : std::min(sizes_[set] + 1U, ways_);
    warpwise::prefetch(lines_of(set), used * sizeof(CacheLine));
  }

 private:
  CacheLine& ask_policy(uint32_t tag, uint8_t& evicted_dirty, plugin::Access access);
  uint32_t set_of(uint32_t tag) const {
    return indexing_ == Indexing::kPrime ? sets_.Remainder(tag) : spread(tag, sets_);
  }
  CacheLine* lines_of(uint32_t set) const {
    return reinterpret_cast<CacheLine*>(lines_.data()) + size_t{set} * ways_;
  }

  uint32_t ways_;
  Indexing indexing_;
  hwy::Divisor sets_{1};
  ZeroedMemory lines_;           // Under LRU, each set is kept most recent first.
  std::vector<uint16_t> sizes_;  // Of each set.
  std::unique_ptr<GuardedPolicy> policy_;
  CacheLine passing_;
};

}  // namespace warpwise::timing
