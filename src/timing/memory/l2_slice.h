#pragma once

#include <cstdint>
#include <vector>

#include "spec/gpu.h"
#include "timing/memory/request.h"
#include "timing/memory/sector_cache.h"

namespace warpwise::timing {

struct L2Counts {
  uint64_t sectors = 0;
  uint64_t hits = 0;
  uint64_t dram_reads = 0;  // In sectors, like the next.
  uint64_t dram_writes = 0;
};

/// One slice of L2, with its atomic unit and its share of DRAM. It is write-back, and a write
/// fetches nothing. Slices share no state, so each can run on its own host thread.
class alignas(64) L2Slice {
 public:
  explicit L2Slice(const spec::Gpu& gpu);

  /// Sets `request.done`. Requests must come in the order in which they were issued.
  void serve(Request& request);
  void prefetch(const Request& request) const { cache_.prefetch(slices_.Divide(request.line)); }

  L2Counts counts;

 private:
  Cycle fetch(Cycle now, unsigned sectors);

  const spec::Gpu& gpu_;
  hwy::Divisor slices_;
  SectorCache cache_;
  RateLimiter port_;
  RateLimiter atomic_unit_;
  RateLimiter dram_;
  std::vector<Cycle> misses_;  // A ring of the times at which the latest ones end.
  size_t oldest_miss_ = 0;
};

}  // namespace warpwise::timing
