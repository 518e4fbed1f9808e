#pragma once

#include <cstdint>
#include <vector>

#include "spec/gpu.h"
#include "timing/cycle.h"

namespace warpwise::timing {

/// What all of DRAM needs for one sector, when it only reads or only writes.
double dram_cycles_per_sector(const spec::Gpu& gpu);

/// One L2 slice's share of DRAM.
///
/// Banks and rows are not tracked, since nobody has published how addresses map to them. Their
/// effects are: latency that grows with the load, and time lost between reads and writes.
class DramChannel {
 public:
  explicit DramChannel(const spec::Gpu& gpu);

  /// Returns when the data is in L2.
  Cycle read(Cycle now, unsigned sectors);
  /// Returns when L2 is rid of the data.
  Cycle write(Cycle now, unsigned sectors);

 private:
  Cycle transfer(Cycle now, double cycles);
  void measure_load(Cycle now);

  const spec::Gpu::Dram& dram_;
  double sector_cycles_;
  RateLimiter bus_;
  unsigned unmatched_reads_ = 0;  // Recent sectors that no write has yet turned the bus from.

  Cycle epoch_start_ = 0;
  double epoch_busy_ = 0;
  double epoch_mixed_ = 0;  // Of that, on writes among reads.
  double load_ = 0;
  double mixed_load_ = 0;
  Cycle latency_;

  std::vector<Cycle> misses_;  // A ring of the times at which the latest reads end.
  size_t oldest_miss_ = 0;
};

}  // namespace warpwise::timing
