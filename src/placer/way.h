#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "placer/paths.h"
#include "placer/profile.h"
#include "placer/space.h"

namespace warpwise::placer {

/// What one stream costs in one memory.
struct Way {
  /// A cache of the SM, whose misses depend on what shares it.
  struct Stop {
    uint32_t cache = 0;
    uint32_t next_path = 0;  // Of what serves its misses.
    // For each window.
    Curve footprint{};
    Curve next_cycles{};
    Curve added_latency{};
  };

  // Were every stop to hit.
  Loads loads{};
  double latency = 0;  // Of one wait.

  std::vector<Stop> stops;  // The nearest first.
  double copy_cycles = 0;   // Before the launch.
  bool coherent = false;
};

/// The latency path holds the sum over an SM's warps here. The model divides it among them.
class WayFinder {
 public:
  /// All must outlive it.
  WayFinder(const spec::Gpu& gpu, const Paths& paths, const Profile& profile, const Space& space);

  /// With `per_request`, the latency is the mean of a request's, and not of a wait's.
  Way find(uint32_t stream, uint32_t memory, bool per_request) const;

 private:
  /// What a stream misses in a cache that all SMs share, which placement hardly changes.
  struct FarMisses {
    double bytes = 0;
    double waits = 0;  // As shares of all.
    double requests = 0;
  };

  std::vector<FarMisses> find_far_misses(uint32_t cache) const;
  double serving_cycles(const Stream& stream, const spec::Memory& memory, size_t level,
                        double requests, double bytes) const;
  uint32_t path_at(const spec::Memory& memory, size_t level) const;
  void add_caches(Way& way, uint32_t stream, const spec::Memory& memory, bool per_request) const;
  void add_staging(Way& way, const Stream& stream, uint32_t memory) const;

  const spec::Gpu& gpu_;
  const spec::MemorySystem& system_;
  const Paths& paths_;
  const Profile& profile_;
  const Space& space_;
  double sm_blocks_;
  double busy_sms_;
  std::vector<std::vector<FarMisses>> far_misses_;  // For each cache, and each stream.
};

/// The cycles for which this many operations hold an SM's issue slots.
double issue_cycles(double operations, const spec::Gpu& gpu);
/// The cycles that they take one warp by itself.
double operation_latency(double operations, const spec::Gpu& gpu);

}  // namespace warpwise::placer
