#include "placer/paths.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace warpwise::placer {

Paths::Paths(const spec::MemorySystem& system) {
  for (const spec::Cache& cache : system.caches) names.push_back(cache.name);
  const auto first = static_cast<ptrdiff_t>(names.size());
  for (const spec::Memory& memory : system.memories) {
    const auto found = std::find(names.begin() + first, names.end(), memory.path);
    of_memory.push_back(static_cast<uint32_t>(found - names.begin()));
    if (found == names.end()) names.push_back(memory.path);
  }
  if (names.size() > kMost) fail("the memory system has more paths than the placer's {}", kMost);
}

// Square roots, unlike other powers, are the same on every host.
double overlapped(const Loads& loads) {
  double sum = 0;
  for (const double load : loads) sum += (load * load) * (load * load);
  return std::sqrt(std::sqrt(sum));
}

Loads tangent_at(const Loads& loads) {
  const double whole = overlapped(loads);
  Loads weights{};
  if (whole == 0) return weights;
  std::ranges::transform(loads, weights.begin(), [whole](double load) {
    const double share = load / whole;
    return share * share * share;
  });
  return weights;
}

double weighted_sum(const Loads& weights, const Loads& loads) {
  return std::inner_product(weights.begin(), weights.end(), loads.begin(), 0.0);
}

}  // namespace warpwise::placer
