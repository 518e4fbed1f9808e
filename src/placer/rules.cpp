#include "placer/rules.h"

#include <algorithm>

namespace warpwise::placer {
namespace {

using spec::Route;

/// What leaves room for eight blocks in 48 KiB.
constexpr uint64_t kSmallBytes = 6 << 10;
/// An access that is only misaligned takes twice the transactions that its bytes need.
constexpr double kCoalescedFactor = 2;

std::vector<Route> wishes(const passes::Array& array, const Stream& loads,
                          const spec::Memory& global) {
  if (array.pattern == passes::AccessPattern::kUniform) return {Route::kConstant, Route::kTexture};
  const double needed = std::max(loads.accesses, loads.bytes / global.block_bytes);
  if (loads.transactions.front() <= kCoalescedFactor * needed) return {};
  if (loads.extent_bytes <= kSmallBytes) return {Route::kShared, Route::kTexture};
  return {Route::kTexture};
}

}  // namespace

Placement place_by_rules(const passes::KernelArrays& kernel, const Profile& profile,
                         const Space& space, const spec::MemorySystem& system) {
  Placement placement = space.original();
  for (size_t array = 0; array < placement.size(); ++array) {
    const std::vector<uint8_t>& legal = space.arrays[array].memories;
    for (const Route route :
         wishes(kernel.arrays[array], profile.streams[array], system.memories.front())) {
      const auto memory = std::ranges::find(
          legal, route, [&](uint8_t index) { return system.memories[index].route; });
      if (memory == legal.end()) continue;
      placement[array] = *memory;
      if (space.fits(placement, system)) break;
      placement[array] = legal.front();
    }
  }
  return placement;
}

}  // namespace warpwise::placer
