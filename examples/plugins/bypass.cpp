// LRU for L1, which the loads of an instruction pass by once its lines keep leaving unused.

#include <warpwise/plugin/cache.h>

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <unordered_map>
#include <vector>

using namespace warpwise::plugin;

class Bypass final : public CachePolicy {
 public:
  explicit Bypass(CacheSetup& setup)
      : ways_(setup.ways()),
        threshold_(setup.integer("threshold", 8, 1, 1'000'000)),
        bypassed_(setup.counter("bypassed")) {
    if (setup.level() != 1) throw std::invalid_argument("only L1 knows a load's instruction");
  }

  void reset(uint32_t sets) override {
    lines_.assign(size_t{sets} * ways_, {});
    unused_.clear();
  }

  bool bypass(const Access& access) override {
    // A few sets take every line, so that an instruction can earn its place back.
    if (access.set % kSampling == 0 || unused_[access.address] < threshold_) return false;
    ++bypassed_;
    return true;
  }

  unsigned victim(const Access& access) override {
    const Line* set = &at(access.set, 0);
    return static_cast<unsigned>(std::ranges::min_element(set, set + ways_, {}, &Line::used) - set);
  }

  void filled(const Access& access, unsigned way) override {
    at(access.set, way) = {.used = ++clock_, .loader = access.address};
  }

  void hit(const Access& access, unsigned way) override {
    Line& line = at(access.set, way);
    line.used = ++clock_;
    line.reused = true;
    unused_[line.loader] = 0;
  }

  void evicted(const Eviction& eviction) override {
    const Line& line = at(eviction.set, eviction.way);
    if (!line.reused) ++unused_[line.loader];
  }

 private:
  static constexpr uint32_t kSampling = 16;

  struct Line {
    uint64_t used = 0;
    uint32_t loader = 0;
    bool reused = false;
  };

  Line& at(uint32_t set, unsigned way) { return lines_[size_t{set} * ways_ + way]; }

  unsigned ways_;
  int64_t threshold_;
  uint64_t& bypassed_;
  uint64_t clock_ = 0;
  std::vector<Line> lines_;
  std::unordered_map<uint32_t, int64_t> unused_;  // For each instruction, its lines in a row.
};

WARPWISE_CACHE_POLICY(Bypass)
