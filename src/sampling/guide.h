#pragma once

#include <optional>
#include <vector>

#include "sampling/l2_shadow.h"
#include "timing/memory/l2_guide.h"

namespace warpwise::sampling {

/// Tells the shadow what timed blocks do, and makes their L2 hold what the shadow holds.
///
/// Blocks without a clock run ahead, so they take the misses on every line that they share with a
/// timed block. The guide gives timed blocks their part back, by turning hits into misses, and has
/// them pay for their part of the evictions. Running ahead also evicts lines that a timed block
/// would have found. It finds those too, once it has had its part of the misses.
class Guide final : public timing::L2Guide {
 public:
  /// `scale` is the timed L2's bandwidth over the GPU's.
  Guide(const spec::Gpu& gpu, L2Shadow& shadow, double scale);

  void serve(timing::Request& request, timing::SliceGroup& slices,
             timing::L2Counts& counts) override;

  /// With L2Shadow::begin_launch.
  void begin_launch() { paid_ = {}; }
  /// Of a scale model, which has done that part of the launch's work so far.
  void begin_turn(double timed_part);
  /// The part of L2Shadow::loads that is timed blocks'.
  std::span<const double> loads() const { return loads_; }

  /// If not, the timed L2 has seen everything itself, and is left alone.
  bool steers = true;

 private:
  double owed(uint64_t Traffic::*kind) const;
  void take_owed_misses(const Touch& touch, L2Shadow::Found& found) const;
  void queue_at_hot_unit(const Touch& touch, timing::Request& request);

  const spec::Gpu& gpu_;
  L2Shadow& shadow_;
  const double scale_;
  double timed_part_ = 1;
  Traffic paid_;
  std::vector<double> loads_;
  std::vector<std::optional<timing::RateLimiter>> hot_units_;
  bool any_hot_ = false;
};

}  // namespace warpwise::sampling
