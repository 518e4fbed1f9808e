#include "timing/plugins/plugins.h"

#include "timing/plugins/guarded_scheduler.h"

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

class PolicySetup final : public SetupOf<plugin::CacheSetup> {
 public:
  PolicySetup(ChosenPlugin& chosen, uint32_t owner, unsigned level, unsigned ways)
      : SetupOf(chosen, owner), level_(level), ways_(ways) {}

  unsigned level() const override { return level_; }
  unsigned ways() const override { return ways_; }

 private:
  unsigned level_;
  unsigned ways_;
};

const BuiltinScheduler& find_builtin_scheduler(const spec::Gpu& gpu) {
  std::string known;
  for (const BuiltinScheduler& row : builtin_schedulers()) {
    if (row.name == gpu.sm.scheduler) return row;
    known += text("{}, ", row.name);
  }
  fail("{}: there is no scheduler '{}'; choose {}or a library, FILE.so",
       gpu.plugins.place_of("sm.scheduler"), gpu.sm.scheduler, known);
}

void check_policy_name(const spec::Gpu& gpu, std::string_view key, std::string_view choice) {
  if (choice == "lru" || spec::is_library(choice)) return;
  fail("{}: there is no cache policy '{}'; choose lru, or a library, FILE.so",
       gpu.plugins.place_of(key), choice);
}

template <typename Plugin, typename Setup>
std::unique_ptr<Plugin> construct(const ChosenPlugin& chosen, Setup& setup) {
  const auto factory = reinterpret_cast<Plugin* (*)(Setup&)>(chosen.factory);
  return std::unique_ptr<Plugin>(
      chosen.guarded([&] { return factory(setup); }, [] { return "its constructor"; }));
}

std::unique_ptr<GuardedPolicy> make_policy(ChosenPlugin& chosen, uint32_t owner, unsigned level,
                                           uint32_t ways) {
  if (chosen.factory == nullptr) return nullptr;
  PolicySetup setup(chosen, owner, level, ways);
  return std::make_unique<GuardedPolicy>(
      construct<plugin::CachePolicy, plugin::CacheSetup>(chosen, setup), chosen,
      text("{} {}", level == 1 ? "the L1 of SM" : "L2's slice", owner), ways);
}

}  // namespace

void check_plugin_names(const spec::Gpu& gpu) {
  if (!spec::is_library(gpu.sm.scheduler)) find_builtin_scheduler(gpu);
  check_policy_name(gpu, "l1.policy", gpu.l1.policy);
  check_policy_name(gpu, "l2.policy", gpu.l2.policy);
}

Plugins::Plugins(const spec::Gpu& gpu)
    : gpu_(gpu),
      scheduler_(choose("sm.scheduler", gpu.sm.scheduler, kSchedulerKind, "scheduler")),
      l1_(choose("l1.policy", gpu.l1.policy, kPolicyKind, "l1")),
      l2_(choose("l2.policy", gpu.l2.policy, kPolicyKind, "l2")) {
  check_plugin_names(gpu);
  const EmptySubcore subcore;
  make_scheduler(0, subcore, nullptr);
  make_l1_policy(0);
  make_l2_policy(0);
  for (const auto& [name, parameters] : tables_) parameters.refuse_unread();
  take_counters();
}

ChosenPlugin Plugins::choose(std::string_view key, const std::string& choice,
                             const PluginKind& kind, std::string_view counter_prefix) try {
  const std::string table = text("{}.{}", kind.table, spec::plugin_name(choice));
  return {.title = text("the {} {}", kind.noun, spec::plugin_label(choice)),
          .parameters = tables_.try_emplace(table, gpu_, table).first->second,
          .counters = Counters(counter_prefix),
          .factory = spec::is_library(choice) ? load_factory(choice, kind) : nullptr};
} catch (const Error& error) {
  fail("{}: {}", gpu_.plugins.place_of(key), error.what());
}

std::unique_ptr<Scheduler> Plugins::make_scheduler(uint32_t sm, const plugin::Subcore& subcore,
                                                   Scheduler* first_of_sm, uint32_t index) {
  if (scheduler_.factory == nullptr) {
    SubcoreSetup setup(scheduler_, sm, subcore, first_of_sm);
    return find_builtin_scheduler(gpu_).make(setup);
  }
  auto* first = static_cast<GuardedScheduler*>(first_of_sm);
  SubcoreSetup setup(scheduler_, sm, subcore, first == nullptr ? nullptr : &first->inner());
  return std::make_unique<GuardedScheduler>(construct<Scheduler, SchedulerSetup>(scheduler_, setup),
                                            scheduler_, subcore, sm, index);
}

std::unique_ptr<GuardedPolicy> Plugins::make_l1_policy(uint32_t sm) {
  return make_policy(l1_, sm, 1, gpu_.l1.ways);
}

std::unique_ptr<GuardedPolicy> Plugins::make_l2_policy(uint32_t slice) {
  return make_policy(l2_, slice, 2, gpu_.l2.ways);
}

CounterSums Plugins::take_counters() {
  CounterSums sums;
  for (ChosenPlugin* chosen : {&scheduler_, &l1_, &l2_}) chosen->counters.take(sums);
  return sums;
}

}  // namespace warpwise::timing
