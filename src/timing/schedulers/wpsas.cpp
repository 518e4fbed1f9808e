// The WPS-aware scheduler. docs/wps.md explains it, and counts its state in bits.
#include <cstdlib>
#include <string>

#include "timing/cycle.h"
#include "timing/schedulers/orders.h"

namespace warpwise::timing {
namespace {

/// The mean similarity of all pairs of a sub-core's warps, from 16 bits of each one's progress.
double similarity_of(const plugin::Subcore& subcore, int distance) {
  std::array<uint16_t, kMaxSlots> progress{};
  int warps = 0;
  int sum = 0;
  for (const unsigned slot : SetBits(subcore.occupied())) {
    const auto own = static_cast<uint16_t>(subcore.warp(slot).progress);
    for (int other = 0; other < warps; ++other) {
      sum += std::max(0, distance - std::abs(static_cast<int16_t>(own - progress[other])));
    }
    progress[warps++] = own;
  }
  const int pairs = warps * (warps - 1) / 2;
  return pairs == 0 ? 1 : sum / (static_cast<double>(distance) * pairs);
}

/// A bit for each plugin::Unit that takes instructions more slowly than the ALU. Memory is one.
unsigned scarce_units(plugin::Setup& setup) {
  using enum plugin::Unit;
  unsigned units = 1U << static_cast<unsigned>(kLsu);
  for (const auto& [unit, name] : {std::pair{kImad, "imad"}, std::pair{kFp16, "fp16"},
                                   std::pair{kFp64, "fp64"}, std::pair{kSfu, "sfu"}}) {
    const std::string key = std::string("pipe.") + name + ".interval";
    if (setup.gpu(key.c_str()) > setup.gpu("pipe.alu.interval")) {
      units |= 1U << static_cast<unsigned>(unit);
    }
  }
  return units;
}

double share(plugin::Setup& setup, const char* key, int64_t percent) {
  return static_cast<double>(setup.integer(key, percent, 0, 100)) / 100;
}

uint64_t warps_that_fill_the_miss_queue(plugin::Setup& setup) {
  const auto misses = static_cast<int64_t>(setup.gpu("l1.max_misses") / setup.gpu("sm.subcores"));
  return std::max<int64_t>(1, misses / setup.integer("misses_per_warp", 5, 1, 1 << 16));
}

/// Takes turns, which keeps warps as far apart as they are. Once an epoch it measures their WPS.
/// While that is above what it wants, it serves the oldest first, which spreads them. If similar
/// warps also crowd the memory system, only a cohort of the oldest may use it.
class WpsAware final : public Scheduler {
 public:
  explicit WpsAware(SchedulerSetup& setup)
      : subcore_(setup.subcore()),
        feedback_(setup.flag("feedback", true)),
        epoch_cycles_(setup.integer("epoch", 512, 16, 1 << 16)),
        apart_(share(setup, "apart_percent", 15)),
        similar_(share(setup, "similar_percent", 40)),
        lockstep_(share(setup, "lockstep_percent", 92)),
        queued_percent_(setup.integer("queued_percent", 50, 0, 100)),
        issue_interval_(static_cast<uint64_t>(setup.gpu("sm.issue_interval"))),
        least_cohort_(warps_that_fill_the_miss_queue(setup)),
        distance_(static_cast<int>(std::min<double>(setup.gpu("wps.distance"), INT16_MAX))),
        scarce_units_(scarce_units(setup)),
        epochs_(setup.counter("epochs")),
        spreading_epochs_(setup.counter("spreading_epochs")),
        cohort_epochs_(setup.counter("cohort_epochs")),
        idle_cycles_(setup.counter("idle_cycles")) {}

  Wants wants() const override { return {.issues = true, .misses = true, .stalls = true}; }

  unsigned pick(SlotMask eligible) override {
    parked_ &= ~subcore_.ready();
    if (subcore_.now() > queued_since_) epoch_.queued += subcore_.now() - queued_since_;
    queued_since_ = kNever;
    if (feedback_ && subcore_.now() >= epoch_end_) steer();

    const SlotMask for_memory = subcore_.ready_for_memory();
    const bool rationed = for_memory != 0 && cohort_size_ < count_bits(subcore_.occupied());
    const SlotMask allowed = rationed ? cohort() | ~for_memory : ~SlotMask{0};
    if ((for_memory & allowed & ~eligible) != 0) ++epoch_.blocked;
    eligible &= allowed;
    if (eligible == 0) {
      ++epoch_.idle;
      ++idle_cycles_;
      return kIdle;
    }
    ++epoch_.issues;
    if (spreading_) return ages_.oldest(scarce_first(eligible));
    return rationed && (eligible & for_memory) != 0 ? ages_.oldest(eligible)
                                                    : turns_.take(eligible);
  }

  void arrive(unsigned slot) override { make_youngest(slot); }
  void yield(unsigned slot) override { make_youngest(slot); }

  void issued(const plugin::Issue& issue) override {
    if (subcore_.ready() != 0)
      queued_since_ = subcore_.now() + issue.instructions * issue_interval_;
  }

  void missed(const plugin::Miss& miss) override {
    (miss.cache == plugin::Miss::Cache::kInstruction ? missed_code_ : epoch_.missed) = true;
  }

  /// A warp that waits for others gives up its place in the cohort.
  void stalled(unsigned slot, plugin::Stall stall) override {
    if (stall != plugin::Stall::kMemory) parked_ |= slot_bit(slot);
  }

 private:
  struct Epoch {
    uint64_t issues = 0;
    uint64_t queued = 0;   // Cycles in which nothing issued, as every ready warp waited for a unit.
    uint64_t blocked = 0;  // Picks at which the memory system had no room for the cohort.
    uint64_t idle = 0;     // Cycles in which only warps outside the cohort could have issued.
    bool missed = false;
  };

  void steer() {
    const SlotMask warps = subcore_.occupied();
    const double wps = similarity_of(subcore_, distance_);
    spreading_ = wps >= wanted_wps();
    resize_cohort(wps >= similar_, count_bits(warps));
    epoch_ = {};
    epoch_end_ = subcore_.now() + epoch_cycles_;
    ++epochs_;
    if (spreading_) ++spreading_epochs_;
    if (cohort_size_ < count_bits(warps)) ++cohort_epochs_;
  }

  double wanted_wps() const {
    // Taking turns at a unit that is always busy only makes every warp late.
    if (epoch_.queued * 100 > epoch_cycles_ * queued_percent_) return 0;
    // No block will follow the last wave's, so warps that ended early would leave the SM idle.
    if (subcore_.warp(ages_.oldest(subcore_.occupied())).last_wave) return lockstep_;
    // Warps that are far apart in large code evict each other's instructions.
    return missed_code_ ? similar_ : apart_;
  }

  /// Seeks the smallest cohort that still keeps the memory system busy.
  void resize_cohort(bool similar, uint64_t warps) {
    if (!similar || epoch_.blocked == 0 || epoch_.idle * 8 > epoch_cycles_ * 3) {
      cohort_size_ = std::min<uint64_t>(cohort_size_ + 1, kMaxSlots);
    } else if (epoch_.missed && epoch_.blocked * 10 > epoch_.issues) {
      const uint64_t size = std::min(cohort_size_, warps);
      cohort_size_ = std::max(least_cohort_, size - 1 - (epoch_.idle == 0 ? size / 4 : 0));
    }
  }

  SlotMask cohort() const {
    SlotMask others = subcore_.occupied() & ~parked_;
    SlotMask members = 0;
    for (uint64_t size = 0; size < cohort_size_ && others != 0; ++size) {
      members |= slot_bit(ages_.oldest(others));
      others &= ~members;
    }
    return members;
  }

  /// A slow unit that goes idle cannot catch up later.
  SlotMask scarce_first(SlotMask slots) const {
    SlotMask scarce = 0;
    for (const unsigned slot : SetBits(slots)) {
      const auto unit = static_cast<unsigned>(subcore_.warp(slot).unit);
      if ((scarce_units_ >> unit & 1) != 0) scarce |= slot_bit(slot);
    }
    return scarce != 0 ? scarce : slots;
  }

  /// So a spinning warp can keep no other from the issue slot, or from the cohort.
  void make_youngest(unsigned slot) {
    ages_.make_youngest(slot);
    parked_ &= ~slot_bit(slot);
  }

  const plugin::Subcore& subcore_;
  bool feedback_;
  uint64_t epoch_cycles_;
  double apart_;
  double similar_;
  double lockstep_;
  uint64_t queued_percent_;
  uint64_t issue_interval_;
  uint64_t least_cohort_;
  int distance_;
  unsigned scarce_units_;
  uint64_t& epochs_;
  uint64_t& spreading_epochs_;
  uint64_t& cohort_epochs_;
  uint64_t& idle_cycles_;

  Epoch epoch_;
  plugin::Cycle epoch_end_ = 0;
  plugin::Cycle queued_since_ = kNever;
  bool spreading_ = false;
  bool missed_code_ = false;
  uint64_t cohort_size_ = kMaxSlots;
  SlotMask parked_ = 0;
  AgeOrder ages_;
  RoundRobin turns_;
};

}  // namespace

std::unique_ptr<Scheduler> make_wps_aware(SchedulerSetup& setup) {
  return std::make_unique<WpsAware>(setup);
}

}  // namespace warpwise::timing
