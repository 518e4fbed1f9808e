// Loose round robin, until its parameters tell it to misbehave.

#include <warpwise/plugin/scheduler.h>

#include <bit>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

using namespace warpwise::plugin;

class Wayward final : public Scheduler {
 public:
  explicit Wayward(SchedulerSetup& setup)
      : subcore_(setup.subcore()),
        fault_(setup.text("fault", "")),
        picks_(setup.counter(setup.text("counter", "picks"))) {
    if (fault_ == "constructor") throw std::runtime_error("not today");
    const double sum = setup.number("real", 0.5) + setup.gpu(setup.text("key", "sm.count")) +
                       static_cast<double>(setup.integer("whole", 1, 1, 9)) +
                       (setup.flag("flag", false) ? 100 : 0);
    if (setup.sm() == 0 && setup.first_of_sm() == nullptr) {
      setup.counter("twice_the_sum") += static_cast<uint64_t>(2 * sum);
    }
  }

  unsigned pick(SlotMask eligible) override {
    ++picks_;
    const SlotMask unready = subcore_.occupied() & ~eligible;
    if (fault_ == "unready" && unready != 0) return std::countr_zero(unready);
    if (fault_ == "beyond") return 99;
    if (fault_ == "idle") return kIdle;
    if (fault_ == "crash") std::abort();
    if (fault_ == "number") throw 7;
    const unsigned slot =
        (next_ + std::countr_zero(std::rotr(eligible, static_cast<int>(next_)))) % kMaxSlots;
    next_ = (slot + 1) % kMaxSlots;
    return slot;
  }

 private:
  const Subcore& subcore_;
  std::string_view fault_;
  uint64_t& picks_;
  unsigned next_ = 0;
};

WARPWISE_SCHEDULER(Wayward)
