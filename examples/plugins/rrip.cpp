// Replacement by re-reference interval prediction. A new line is expected to be needed late, so a
// stream passes through without evicting the lines that have been hit.

#include <warpwise/plugin/cache.h>

#include <algorithm>
#include <span>
#include <vector>

using namespace warpwise::plugin;

class Rrip final : public CachePolicy {
 public:
  explicit Rrip(CacheSetup& setup)
      : ways_(setup.ways()),
        latest_((1U << setup.integer("bits", 2, 1, 8)) - 1),
        evictions_(setup.counter("evictions")) {}

  void reset(uint32_t sets) override { intervals_.assign(size_t{sets} * ways_, 0); }

  void hit(const Access& access, unsigned way) override { set_of(access)[way] = 0; }
  void filled(const Access& access, unsigned way) override { set_of(access)[way] = latest_ - 1; }
  void evicted(const Eviction& /*eviction*/) override { ++evictions_; }

  unsigned victim(const Access& access) override {
    const std::span<unsigned> set = set_of(access);
    const auto furthest = std::ranges::max_element(set);
    const unsigned ageing = latest_ - *furthest;
    for (unsigned& interval : set) interval += ageing;
    return static_cast<unsigned>(furthest - set.begin());
  }

 private:
  std::span<unsigned> set_of(const Access& access) {
    return std::span(intervals_).subspan(size_t{access.set} * ways_, ways_);
  }

  unsigned ways_;
  unsigned latest_;
  uint64_t& evictions_;
  std::vector<unsigned> intervals_;
};

WARPWISE_CACHE_POLICY(Rrip)
