#pragma once

#include <map>
#include <memory>
#include <string>

#include "timing/plugins/chosen_plugin.h"
#include "timing/plugins/guarded_policy.h"
#include "timing/plugins/library.h"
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
  /// `index` is the sub-core's, for messages.
  std::unique_ptr<Scheduler> make_scheduler(uint32_t sm, const plugin::Subcore& subcore,
                                            Scheduler* first_of_sm, uint32_t index = 0);
  /// Each returns null for LRU, which the caches do themselves.
  std::unique_ptr<GuardedPolicy> make_l1_policy(uint32_t sm);
  std::unique_ptr<GuardedPolicy> make_l2_policy(uint32_t slice);

  /// What they have counted since the last call, such as "scheduler.promotions".
  CounterSums take_counters();

  /// Whether one of them takes its parameters from this table.
  bool reads(const std::string& table) const { return tables_.contains(table); }

 private:
  ChosenPlugin choose(std::string_view key, const std::string& choice, const PluginKind& kind,
                      std::string_view counter_prefix);

  const spec::Gpu& gpu_;
  std::map<std::string, Parameters> tables_;  // L1 and L2 may share one.
  ChosenPlugin scheduler_;
  ChosenPlugin l1_;
  ChosenPlugin l2_;
};

/// Throws an Error unless each plug-in that is not a library is built in. It runs none of them.
void check_plugin_names(const spec::Gpu& gpu);

}  // namespace warpwise::timing
