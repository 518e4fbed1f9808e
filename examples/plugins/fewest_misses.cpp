// A scheduler that favours the warps whose data is in L1, so that they use it before it is evicted.

#include <warpwise/plugin/scheduler.h>

#include <array>
#include <bit>

using namespace warpwise::plugin;

class FewestMisses final : public Scheduler {
 public:
  explicit FewestMisses(SchedulerSetup& setup)
      : half_life_(setup.integer("half_life", 4096, 1, 1'000'000)),
        missed_lines_(setup.counter("missed_lines")) {}

  Wants wants() const override { return {.misses = true}; }

  unsigned pick(SlotMask eligible) override {
    if (++picks_ % half_life_ == 0) {
      for (uint64_t& score : scores_) score /= 2;
    }
    unsigned best = std::countr_zero(eligible);
    for (SlotMask rest = eligible; rest != 0; rest &= rest - 1) {
      const unsigned slot = std::countr_zero(rest);
      if (scores_[slot] < scores_[best]) best = slot;
    }
    return best;
  }

  void missed(const Miss& miss) override {
    if (miss.cache != Miss::Cache::kData) return;
    scores_[miss.slot] += miss.lines;
    missed_lines_ += miss.lines;
  }

  void arrive(unsigned slot) override { scores_[slot] = 0; }
  // A warp that spins in shared memory never misses, and would keep its lead.
  void yield(unsigned slot) override { scores_[slot] += kSpinPenalty; }

 private:
  static constexpr uint64_t kSpinPenalty = 1024;

  uint64_t half_life_;  // In picks.
  uint64_t& missed_lines_;
  uint64_t picks_ = 0;
  std::array<uint64_t, kMaxSlots> scores_{};
};

WARPWISE_SCHEDULER(FewestMisses)
