#pragma once

#include <string>
#include <string_view>

namespace warpwise::timing {

/// What the interface's macros define in a library.
struct PluginKind {
  std::string_view noun;
  std::string_view macro;
  const char* version_symbol;
  const char* factory_symbol;
  std::string_view keys;  // That choose one.
  std::string_view table;
};

constexpr PluginKind kSchedulerKind = {"scheduler",
                                       "WARPWISE_SCHEDULER",
                                       "warpwise_scheduler_version",
                                       "warpwise_make_scheduler",
                                       "--scheduler or sm.scheduler",
                                       "scheduler"};
constexpr PluginKind kPolicyKind = {"cache policy",
                                    "WARPWISE_CACHE_POLICY",
                                    "warpwise_cache_policy_version",
                                    "warpwise_make_cache_policy",
                                    "l1.policy or l2.policy",
                                    "policy"};

/// Loads a library for good, and returns its factory. Throws an Error unless it is a plug-in of
/// this kind and version.
void* load_factory(const std::string& path, const PluginKind& kind);

}  // namespace warpwise::timing
