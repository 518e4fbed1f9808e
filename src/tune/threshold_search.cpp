#include "tune/threshold_search.h"

#include <algorithm>
#include <map>

#include "base/bits.h"

namespace warpwise::tune {
namespace {

constexpr int kCoarseStep = 8;
/// Finer steps seldom gain this much.
constexpr double kHopeless = 1.1;
/// A valley whose sides rise less than this has little left to give between them.
constexpr double kFlat = 1.04;

class Descent {
 public:
  explicit Descent(const CyclesAt& cycles_at) : cycles_at_(cycles_at) {}

  uint32_t best() const { return static_cast<uint32_t>(best_); }
  double least() { return at(best_); }

  void consider(int threshold) {
    if (least() > at(threshold)) best_ = threshold;
  }

  /// Moves downhill until both neighbours are slower, and gives the cycles of the slower one. At
  /// an end of the range, the next but one stands in for the neighbour that is missing.
  double settle(int step) {
    for (const int direction : {step, -step}) {
      while (allowed(best_ + direction) && least() > at(best_ + direction)) best_ += direction;
    }
    const auto side = [&](int offset) {
      return at(allowed(best_ + offset) ? best_ + offset : best_ - 2 * offset);
    };
    return std::max(side(-step), side(step));
  }

 private:
  static bool allowed(int threshold) { return threshold >= 1 && threshold <= int{kWarpSize}; }

  double at(int threshold) {
    const auto [known, is_new] = tried_.try_emplace(threshold);
    if (is_new) known->second = cycles_at_(static_cast<uint32_t>(threshold));
    return static_cast<double>(known->second);
  }

  const CyclesAt& cycles_at_;
  std::map<int, uint64_t> tried_;
  int best_ = int{kFirstThreshold};
};

}  // namespace

uint32_t search_threshold(const CyclesAt& cycles_at, uint64_t to_beat) {
  Descent descent(cycles_at);
  descent.settle(kCoarseStep);
  // Waiting for all lanes keeps them in step, which can beat a valley elsewhere.
  descent.consider(int{kWarpSize});
  if (descent.least() > kHopeless * static_cast<double>(to_beat)) return descent.best();
  for (int step = kCoarseStep / 2; step >= 1; step /= 2) {
    const double side = descent.settle(step);
    if (side < kFlat * descent.least()) break;
  }
  return descent.best();
}

}  // namespace warpwise::tune
