#include "base/bits.h"
#include "timing/scheduler.h"

namespace warpwise::timing {
namespace {

/// The first eligible warp after the one that issued last.
class LooseRoundRobin final : public Scheduler {
 public:
  unsigned pick(SlotMask eligible) override {
    const unsigned slot =
        (next_ + lowest_bit(std::rotr(eligible, static_cast<int>(next_)))) % kMaxSlots;
    next_ = (slot + 1) % kMaxSlots;
    return slot;
  }

 private:
  unsigned next_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_loose_round_robin(SchedulerSetup& /*setup*/) {
  return std::make_unique<LooseRoundRobin>();
}

}  // namespace warpwise::timing
