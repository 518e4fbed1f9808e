#pragma once

#include <memory>

#include "timing/plugins/chosen_plugin.h"
#include "timing/scheduler.h"

namespace warpwise::timing {

/// The plug-ins that a description chooses, built in or not. Not to be called during a window.
class Plugins {
 public:
  /// Loads them and makes one of each. Throws an Error if that fails, or if a parameter is wrong.
  /// `gpu` must outlive this, and this all that it makes.
  explicit Plugins(const spec::Gpu& gpu);
  Plugins(const Plugins&) = delete;
  Plugins& operator=(const Plugins&) = delete;

  /// `first_of_sm` is what this returned for the SM's first sub-core, or null for that one.
  std::unique_ptr<Scheduler> make_scheduler(uint32_t sm, const plugin::Subcore& subcore,
                                            Scheduler* first_of_sm);

  /// What they have counted since the last call, such as "scheduler.demotions".
  CounterSums take_counters();

 private:
  ChosenPlugin scheduler_;
  const BuiltinScheduler* builtin_scheduler_ = nullptr;
  Scheduler* (*library_scheduler_)(SchedulerSetup&) = nullptr;
};

}  // namespace warpwise::timing
