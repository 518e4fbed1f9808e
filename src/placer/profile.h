#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "passes/placement/probe.h"
#include "placer/reuse.h"
#include "spec/memory_system.h"

namespace warpwise::placer {

/// Accesses to one array that go the same way.
struct Stream {
  uint32_t array = 0;
  bool writes = false;
  spec::Route route = spec::Route::kGlobal;  // As it is written.
  uint64_t extent_bytes = 0;

  double accesses = 0;        // Of warps.
  double fixed_accesses = 0;  // Those of sites that only ever have one address.
  double bytes = 0;           // That their lanes move.
  double trips = 1;           // The mean of Wait::Member's.
  // For each memory.
  std::vector<double> transactions;
  std::vector<double> path_cycles;
  std::vector<Reuse> reuse;  // For each cache.
};

/// Loads that a warp issues together, and then waits for.
struct Wait {
  struct Member {
    uint32_t stream = 0;
    uint32_t trips = 1;  // By a coherent route, which cannot pass the stores between them.
    /// A stream of several trips that may give it its addresses, and then holds it to that pace.
    std::optional<uint32_t> source;

    auto operator<=>(const Member&) const = default;
  };

  std::vector<Member> members;
  double count = 0;
};

/// What the busiest SM does in a whole launch.
struct Profile {
  /// The first are the movable loads of each array, in order. The others stay as they are.
  std::vector<Stream> streams;
  std::vector<Wait> waits;
  double warps = 0;
  double parallelism = 0;  // All the warps' work, over that of the one with the most.
  double branches = 0;
  // As in passes::BlockWork, but for the streams' fixed accesses.
  double operations = 0;
  double fp64 = 0;
  double special = 0;
  double shared = 0;
};

class Profiler {
 public:
  /// All must outlive it. `sm_warps` is how many the busiest SM runs in the launch.
  Profiler(const spec::MemorySystem& system, const passes::KernelArrays& kernel,
           const passes::Extents& extents, double sm_warps);

  /// Warps that are taken to be on one SM at the same time.
  void add(std::span<const passes::WarpTrace> warps);
  Profile finish() &&;

 private:
  std::vector<std::vector<Touch>> interleave(std::span<const passes::WarpTrace> warps,
                                             uint32_t& duration) const;
  std::vector<float> block_weights(std::span<const passes::WarpTrace> warps) const;
  void add_fixed_accesses(Stream& stream, std::span<const Touch> touches, double share) const;
  void add_transactions(Stream& stream, std::span<const Touch> touches, double share) const;
  void add_reuse(Stream& stream, std::span<const Touch> touches, uint32_t duration,
                 double share) const;
  std::vector<Wait> list_waits() const;

  const spec::MemorySystem& system_;
  const passes::KernelArrays& kernel_;
  const passes::Extents& extents_;
  std::vector<uint32_t> stream_of_site_;
  Profile profile_;  // Its streams hold sums over the warps so far.
  std::vector<double> passes_;
  double warps_ = 0;
  double most_operations_ = 0;  // Of one warp.
};

}  // namespace warpwise::placer
