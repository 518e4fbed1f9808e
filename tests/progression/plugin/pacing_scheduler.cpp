// Holds each warp of a block `gap` instructions behind the one before, and counts what it is told.
#include <array>
#include <bit>
#include <stdexcept>

#include "warpwise/plugin/scheduler.h"

namespace {

using namespace warpwise::plugin;

class Pacing final : public Scheduler {
 public:
  explicit Pacing(SchedulerSetup& setup)
      : subcore_(setup.subcore()),
        gap_(setup.integer("gap", 0, 0, INT32_MAX)),
        fails_at_(setup.integer("fails_at", INT32_MAX, 0, INT32_MAX) - setup.sm()),
        watches_(setup.flag("watches", true)),
        arrivals_(setup.counter("arrivals")),
        exits_(setup.counter("exits")),
        instructions_(setup.counter("instructions")),
        sfu_issues_(setup.counter("sfu_issues")),
        surprises_(setup.counter("surprises")),
        misses_{&setup.counter("data"), &setup.counter("texture"), &setup.counter("constant"),
                &setup.counter("code")},
        stalls_{&setup.counter("memory"), &setup.counter("barrier"), &setup.counter("other")} {}

  unsigned pick(SlotMask eligible) override {
    if (static_cast<int64_t>(subcore_.now()) >= fails_at_) throw std::runtime_error("out of ideas");
    unsigned due = 0;
    int64_t earliest = INT64_MAX;
    for (SlotMask left = subcore_.occupied(); left != 0; left &= left - 1) {
      const auto slot = static_cast<unsigned>(std::countr_zero(left));
      const Warp warp = subcore_.warp(slot);
      if (const int64_t turn = warp.progress + warp.number * gap_; turn < earliest) {
        earliest = turn;
        due = slot;
        picked_ = warp;
      }
    }
    return (eligible & slot_bit(due)) != 0 ? due : kIdle;
  }

  Wants wants() const override { return {watches_, watches_, watches_}; }
  void arrive(unsigned /*slot*/) override { ++arrivals_; }
  void leave(unsigned /*slot*/) override { ++exits_; }
  void stalled(unsigned /*slot*/, Stall stall) override { ++*stalls_[static_cast<size_t>(stall)]; }

  void missed(const Miss& miss) override {
    *misses_[static_cast<size_t>(miss.cache)] += miss.lines;
  }

  void issued(const Issue& issue) override {
    instructions_ += issue.instructions;
    if (issue.unit == Unit::kSfu) ++sfu_issues_;
    if (issue.address != picked_.address || issue.unit != picked_.unit ||
        subcore_.warp(issue.slot).progress != picked_.progress + issue.instructions) {
      ++surprises_;
    }
  }

 private:
  const Subcore& subcore_;
  int64_t gap_;
  int64_t fails_at_;  // Sooner on each later SM.
  bool watches_;
  Warp picked_;
  uint64_t& arrivals_;
  uint64_t& exits_;
  uint64_t& instructions_;
  uint64_t& sfu_issues_;
  uint64_t& surprises_;
  std::array<uint64_t*, 4> misses_;
  std::array<uint64_t*, 3> stalls_;
};

}  // namespace

WARPWISE_SCHEDULER(Pacing)
