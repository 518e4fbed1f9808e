#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "spec/gpu.h"

namespace warpwise::timing {

/// Bit i stands for the warp in slot i of a sub-core.
using SlotMask = uint64_t;
constexpr unsigned kMaxSlots = spec::kMaxWarpsPerSubcore;
static_assert(kMaxSlots == 8 * sizeof(SlotMask));

constexpr SlotMask slot_bit(unsigned slot) { return SlotMask{1} << slot; }

/// Chooses which warp a sub-core issues from. Each sub-core has its own, made anew for each launch.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  /// One of `eligible`, which is never empty. That warp issues.
  virtual unsigned pick(SlotMask eligible) = 0;

  /// A new warp has taken the slot.
  virtual void arrive(unsigned /*slot*/) {}
  /// The warp is spinning. It must not keep the others from issuing, since it waits for one of
  /// them.
  virtual void yield(unsigned /*slot*/) {}
};

using SchedulerFactory = std::unique_ptr<Scheduler> (*)();

/// Throws an Error that lists the schedulers if there is none of this name.
SchedulerFactory find_scheduler(std::string_view name);

std::unique_ptr<Scheduler> make_loose_round_robin();
std::unique_ptr<Scheduler> make_greedy_then_oldest();

}  // namespace warpwise::timing
