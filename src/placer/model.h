#pragma once

#include <cstdint>
#include <vector>

#include "placer/record.h"
#include "placer/way.h"

namespace warpwise::placer {

enum class Objective : uint8_t {
  kPaths,       // The time of the paths, side by side.
  kLatencySum,  // Every transaction's latency, one after another.
};

struct Estimate {
  Loads loads{};
  double copy_cycles = 0;

  double cycles() const { return overlapped(loads) + copy_cycles; }
};

/// The time of a launch under each placement. For one thread at a time.
class Model {
 public:
  /// The first three must outlive it.
  Model(const spec::Gpu& gpu, const Profile& profile, const Space& space,
        Objective objective = Objective::kPaths);

  const Space& space() const { return space_; }
  bool fits(const Placement& placement) const { return space_.fits(placement, gpu_.memory); }

  /// Of staged code, for a placement that fits. Open arrays count for nothing but their least
  /// latency, so that placing one never lowers any load.
  Estimate estimate(const Placement& placement) const;
  /// At least this much is added by placing an open array there.
  Estimate least(uint32_t array, uint8_t memory) const;
  /// The program's own kernel runs for the original placement, and needs no copies.
  Forecast forecast(const Placement& placement) const;

 private:
  /// What an SM offers, once a block's shared copies have taken their room.
  struct Room {
    double warps = 0;
    std::vector<float> cache_bytes;
  };

  void find_rooms();
  void add_common_loads();
  const Way& way(uint32_t stream, uint8_t memory) const;
  /// Of the ways in `chosen_`.
  void find_windows(const Room& room) const;
  /// Returns the latency of a wait.
  double add_way(Estimate& estimate, const Way& way) const;

  const spec::Gpu& gpu_;
  const Profile& profile_;
  const Space& space_;
  Objective objective_;
  Paths paths_;
  std::vector<Way> ways_;                // For each stream, and each memory.
  std::vector<double> least_latencies_;  // For each stream.
  std::vector<Room> rooms_;
  Loads common_{};

  // Scratch space, since a search estimates thousands of times.
  mutable std::vector<const Way*> chosen_;
  mutable std::vector<Curve> footprints_;
  mutable std::vector<size_t> windows_;
  mutable std::vector<double> latencies_;
};

}  // namespace warpwise::placer
