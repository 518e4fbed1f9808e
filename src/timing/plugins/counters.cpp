#include "timing/plugins/counters.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace warpwise::timing {
namespace {

constexpr size_t kMaxCounters = 256;
constexpr size_t kMaxCounterName = 64;

bool fits_counter_name(char c) { return c >= ' ' && c <= '~'; }

}  // namespace

uint64_t& Counters::find(std::string_view name, uint32_t owner) {
  auto found = cells_.find(name);
  if (found == cells_.end()) {
    if (name.empty() || name.size() > kMaxCounterName ||
        !std::ranges::all_of(name, fits_counter_name)) {
      fail("a counter's name has 1 to {} printable ASCII characters. Rename {}'s {:?}",
           kMaxCounterName, prefix_, name.substr(0, 2 * kMaxCounterName));
    }
    if (cells_.size() == kMaxCounters) {
      fail("a plug-in has at most {} counters, and {}.{} is one more", kMaxCounters, prefix_, name);
    }
    found = cells_.try_emplace(std::string(name)).first;
  }
  return found->second[owner].count;
}

void Counters::take(CounterSums& sums) {
  for (auto& [name, cells] : cells_) {
    uint64_t& sum = sums[text("{}.{}", prefix_, name)];
    for (auto& [owner, cell] : cells) sum += cell.count - std::exchange(cell.taken, cell.count);
  }
}

}  // namespace warpwise::timing
