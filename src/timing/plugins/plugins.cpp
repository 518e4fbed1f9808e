#include "timing/plugins/plugins.h"

#include "timing/plugins/guarded_scheduler.h"
#include "timing/plugins/library.h"

namespace warpwise::timing {
namespace {

class SubcoreSetup final : public SetupOf<SchedulerSetup> {
 public:
  SubcoreSetup(ChosenPlugin& chosen, uint32_t sm, const plugin::Subcore& subcore, Scheduler* first)
      : SetupOf(chosen, sm), subcore_(subcore), first_(first) {}

  const plugin::Subcore& subcore() const override { return subcore_; }
  Scheduler* first_of_sm() const override { return first_; }

 private:
  const plugin::Subcore& subcore_;
  Scheduler* first_;
};

class EmptySubcore final : public plugin::Subcore {
 public:
  plugin::Cycle now() const override { return 0; }
  SlotMask occupied() const override { return 0; }
  SlotMask ready() const override { return 0; }
  SlotMask ready_for_memory() const override { return 0; }
  plugin::Warp warp(unsigned /*slot*/) const override { return {}; }
};

const BuiltinScheduler& find_builtin_scheduler(std::string_view name) {
  std::string known;
  for (const BuiltinScheduler& row : builtin_schedulers()) {
    if (row.name == name) return row;
    known += text("{}, ", row.name);
  }
  fail("there is no scheduler '{}'; choose {}or a library, FILE.so", name, known);
}

}  // namespace

Plugins::Plugins(const spec::Gpu& gpu)
    : scheduler_{text("the scheduler {}", spec::plugin_label(gpu.sm.scheduler)),
                 {gpu, "scheduler." + spec::plugin_name(gpu.sm.scheduler)},
                 Counters("scheduler")} {
  try {
    if (spec::is_library(gpu.sm.scheduler)) {
      library_scheduler_ = reinterpret_cast<decltype(library_scheduler_)>(
          load_factory(gpu.sm.scheduler, kSchedulerKind));
    } else {
      builtin_scheduler_ = &find_builtin_scheduler(gpu.sm.scheduler);
    }
  } catch (const Error& error) {
    fail("{}: {}", gpu.plugins.place_of("sm.scheduler"), error.what());
  }
  const EmptySubcore subcore;
  make_scheduler(0, subcore, nullptr);
  scheduler_.parameters.refuse_unread();
  take_counters();
}

std::unique_ptr<Scheduler> Plugins::make_scheduler(uint32_t sm, const plugin::Subcore& subcore,
                                                   Scheduler* first_of_sm) {
  if (builtin_scheduler_ != nullptr) {
    SubcoreSetup setup(scheduler_, sm, subcore, first_of_sm);
    return builtin_scheduler_->make(setup);
  }
  auto* first = static_cast<GuardedScheduler*>(first_of_sm);
  SubcoreSetup setup(scheduler_, sm, subcore, first == nullptr ? nullptr : &first->inner());
  std::unique_ptr<Scheduler> made(
      scheduler_.guarded("its constructor", [&] { return library_scheduler_(setup); }));
  return std::make_unique<GuardedScheduler>(std::move(made), scheduler_, sm, subcore);
}

CounterSums Plugins::take_counters() {
  CounterSums sums;
  scheduler_.counters.take(sums);
  return sums;
}

}  // namespace warpwise::timing
