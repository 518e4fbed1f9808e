#pragma once

#include <vector>

#include "sampling/l2_shadow.h"
#include "timing/memory/l2_guide.h"

namespace warpwise::sampling {

/// Tells the shadow what timed blocks do, and makes their L2 hold what the shadow holds.
///
/// Blocks without a clock run ahead, so they take the misses on every line that they share with a
/// timed block. The guide gives timed blocks their part back, by turning hits into misses, and has
/// them pay for their part of the evictions.
class Guide final : public timing::L2Guide {
 public:
  /// `scale` is the timed L2's bandwidth over the GPU's.
  Guide(const spec::Gpu& gpu, L2Shadow& shadow, double scale);

  void serve(timing::Request& request, timing::SliceGroup& slices,
             timing::L2Counts& counts) override;

  /// With L2Shadow::begin_launch.
  void begin_launch() { paid_ = {}; }
  /// The part of the launch's work so far that timed blocks have done.
  void set_timed_part(double part) { timed_part_ = part; }
  /// The part of L2Shadow::atomic_loads that is timed blocks'.
  std::span<const double> atomic_loads() const { return atomic_loads_; }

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
  std::vector<double> atomic_loads_;
  std::vector<timing::RateLimiter> atomic_units_;
};

}  // namespace warpwise::sampling
