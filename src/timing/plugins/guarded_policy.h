#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "timing/plugins/chosen_plugin.h"
#include "warpwise/plugin/cache.h"

namespace warpwise::timing {

/// Stands between a cache and a library's policy, whose mistakes it turns into Errors.
class GuardedPolicy {
 public:
  /// `cache` is such as "the L1 of SM 3".
  GuardedPolicy(std::unique_ptr<plugin::CachePolicy> inner, const ChosenPlugin& chosen,
                std::string cache, uint32_t ways)
      : inner_(std::move(inner)), chosen_(chosen), cache_(std::move(cache)), ways_(ways) {}

  void reset(uint32_t sets);
  void hit(const plugin::Access& access, unsigned way);
  /// Returns the way for a line that has none, or nothing if it passes by. The set has `used` ways.
  std::optional<unsigned> miss(const plugin::Access& access, unsigned used);
  /// Follows that. `dirty` is of the line that had the way, if one did.
  void fill(const plugin::Access& access, unsigned way, std::optional<bool> dirty);

 private:
  template <typename Call>
  auto guarded(std::string_view function, const plugin::Access& access, Call call) const {
    return chosen_.guarded(call, [&] { return text("{}(), {}", function, where(access)); });
  }
  std::string where(const plugin::Access& access) const;

  std::unique_ptr<plugin::CachePolicy> inner_;
  const ChosenPlugin& chosen_;
  std::string cache_;
  uint32_t ways_;
  std::vector<uint32_t> lines_;  // Of each way. L2's tags hold only part of a line's number.
};

}  // namespace warpwise::timing
