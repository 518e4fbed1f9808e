// The built-in schedulers.

#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "spec/gpu.h"
#include "warpwise/plugin/scheduler.h"

namespace warpwise::timing {

using plugin::kMaxSlots;
using plugin::Scheduler;
using plugin::SchedulerSetup;
using plugin::slot_bit;
using plugin::SlotMask;

static_assert(kMaxSlots == spec::kMaxWarpsPerSubcore);

struct BuiltinScheduler {
  std::string_view name;
  std::unique_ptr<Scheduler> (*make)(SchedulerSetup&);
};

std::span<const BuiltinScheduler> builtin_schedulers();

std::unique_ptr<Scheduler> make_loose_round_robin(SchedulerSetup& setup);
std::unique_ptr<Scheduler> make_greedy_then_oldest(SchedulerSetup& setup);
std::unique_ptr<Scheduler> make_two_level(SchedulerSetup& setup);
std::unique_ptr<Scheduler> make_wps_aware(SchedulerSetup& setup);

}  // namespace warpwise::timing
