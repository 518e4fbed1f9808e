#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "spec/clusters.h"
#include "timing/sm.h"

namespace warpwise::timing {

/// Owns the SMs, and hands them blocks: round robin at first, then wherever one has ended.
///
/// Grids are served by priority, then in the order of their coming. A grid gets only what is left
/// once those before it have started all their blocks. A cooperative grid waits until all its
/// blocks fit, and a cluster until one GPC has room for each of its blocks on an SM of its own.
class Dispatcher {
 public:
  Dispatcher(const spec::Gpu& gpu, Plugins& plugins);

  /// The launch's first blocks start at `now`, if they are next and there is room.
  void add(TimedLaunch& launch, Cycle now);
  /// Refills the places that have become free. No block starts before `now`.
  void refill(Cycle now);
  /// Takes a launch whose blocks are all done off the SMs.
  void remove(const TimedLaunch& launch, Cycle now);
  /// Drops every launch. Returns when their memory accesses end.
  Cycle abandon(Cycle now);

  /// Those that may have work. The others of the GPU are idle.
  std::span<Sm* const> sms() const { return busy_; }
  const std::vector<spec::Gpc>& gpcs() const { return gpcs_; }

 private:
  bool place(Sm& sm, Cycle earliest);
  std::vector<uint32_t> room_for(const TimedLaunch& launch) const;
  bool holds_whole(const TimedLaunch& launch) const;
  void wake_sms(uint64_t count);
  void deal_blocks(Cycle earliest);
  void deal_clusters(Cycle earliest);
  void start_cluster(std::span<const uint32_t> sms, Cycle earliest);
  Cycle start_time(TimedLaunch& launch, Cycle earliest);
  void spread_blocks(Cycle earliest);

  const spec::Gpu& gpu_;
  Plugins& plugins_;
  const std::vector<spec::Gpc> gpcs_;
  size_t next_gpc_ = 0;
  std::deque<Sm> sms_;              // Made when a grid first reaches them.
  std::vector<Sm*> busy_;           // The first so many.
  std::deque<TimedLaunch*> queue_;  // Those with blocks to start.
  RateLimiter rate_;
  std::vector<Vacancy> vacancies_;
};

}  // namespace warpwise::timing
