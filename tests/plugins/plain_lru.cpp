// LRU as a plug-in. It mirrors the cache from what it is told, and throws if that does not add up.

#include <warpwise/plugin/cache.h>

#include <stdexcept>
#include <vector>

using namespace warpwise::plugin;

class PlainLru final : public CachePolicy {
 public:
  explicit PlainLru(CacheSetup& setup)
      : ways_(setup.ways()),
        offset_(setup.integer("victim_offset", 0, 0, 64)),
        bypass_(setup.level() == 1 ? setup.flag("bypass_l1", false)
                                   : setup.flag("bypass_l2", false)),
        accesses_(setup.counter("accesses")),
        hits_(setup.counter("hits")),
        fills_(setup.counter("fills")),
        evictions_(setup.counter("evictions")),
        dirty_(setup.counter("dirty_evictions")),
        addressed_(setup.counter("with_warp_and_address")) {}

  void reset(uint32_t sets) override { lines_.assign(size_t{sets} * ways_, {}); }
  bool bypass(const Access& /*access*/) override { return bypass_; }

  unsigned victim(const Access& access) override {
    unsigned oldest = 0;
    for (unsigned way = 0; way < ways_; ++way) {
      require(at(access.set, way).used != 0, "a victim was asked of a set with room");
      if (at(access.set, way).used < at(access.set, oldest).used) oldest = way;
    }
    return oldest + offset_;
  }

  void accessed(const Access& access) override {
    ++accesses_;
    if (access.warp != 0 && access.address != 0) ++addressed_;
  }

  void hit(const Access& access, unsigned way) override {
    require(at(access.set, way).number == access.line, "a hit on another line");
    at(access.set, way).used = ++clock_;
    ++hits_;
  }

  void filled(const Access& access, unsigned way) override {
    require(at(access.set, way).used == 0, "a fill of a way that is in use");
    at(access.set, way) = {access.line, ++clock_};
    ++fills_;
  }

  void evicted(const Eviction& eviction) override {
    require(at(eviction.set, eviction.way).number == eviction.line, "another line was evicted");
    at(eviction.set, eviction.way) = {};
    ++evictions_;
    if (eviction.dirty) ++dirty_;
  }

 private:
  struct Line {
    uint32_t number = 0;
    uint64_t used = 0;
  };

  static void require(bool holds, const char* complaint) {
    if (!holds) throw std::logic_error(complaint);
  }
  Line& at(uint32_t set, unsigned way) { return lines_.at(size_t{set} * ways_ + way); }

  unsigned ways_;
  unsigned offset_;
  bool bypass_;
  uint64_t& accesses_;
  uint64_t& hits_;
  uint64_t& fills_;
  uint64_t& evictions_;
  uint64_t& dirty_;
  uint64_t& addressed_;
  uint64_t clock_ = 0;
  std::vector<Line> lines_;
};

WARPWISE_CACHE_POLICY(PlainLru)
