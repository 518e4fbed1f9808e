#include "timing/scheduler.h"

#include <array>

namespace warpwise::timing {

std::span<const BuiltinScheduler> builtin_schedulers() {
  static constexpr auto kRows = std::to_array<BuiltinScheduler>({
      {"lrr", make_loose_round_robin},
      {"gto", make_greedy_then_oldest},
      {"two-level", make_two_level},
      {"wpsas", make_wps_aware},
  });
  return kRows;
}

}  // namespace warpwise::timing
