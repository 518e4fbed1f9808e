#include "timing/schedulers/orders.h"

namespace warpwise::timing {
namespace {

/// The first eligible warp after the one that issued last.
class LooseRoundRobin final : public Scheduler {
 public:
  unsigned pick(SlotMask eligible) override { return turns_.take(eligible); }

 private:
  RoundRobin turns_;
};

}  // namespace

std::unique_ptr<Scheduler> make_loose_round_robin(SchedulerSetup& /*setup*/) {
  return std::make_unique<LooseRoundRobin>();
}

}  // namespace warpwise::timing
