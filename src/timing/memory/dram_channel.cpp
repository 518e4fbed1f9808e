#include "timing/memory/dram_channel.h"

#include <algorithm>

namespace warpwise::timing {
namespace {

/// The load is measured over about one latency, and smoothed over a few.
constexpr Cycle kLoadEpoch = 512;
/// Beyond this load the bus's own queue is what delays a read.
constexpr double kHighestLoad = 0.8;
/// A controller holds about this many sectors, so reads longer ago do not disturb a write.
constexpr unsigned kControllerSectors = 128;

}  // namespace

double dram_cycles_per_sector(const spec::Gpu& gpu) {
  return spec::kSectorBytes * gpu.compute.clock_mhz * 1e6 /
         (gpu.dram_peak_bytes_per_second() * gpu.dram.efficiency);
}

DramChannel::DramChannel(const spec::Gpu& gpu)
    : dram_(gpu.dram),
      sector_cycles_(dram_cycles_per_sector(gpu) * gpu.l2.slices),
      latency_(gpu.dram.latency),
      misses_(gpu.l2.max_misses_per_slice) {}

/// The wait grows as in a queue with random arrivals: in proportion to load / (1 - load). Reads
/// also wait for batches of writes. gpu-stream shows that to grow with the load alone, and to be
/// the same for a quarter of writes as for a half.
void DramChannel::measure_load(Cycle now) {
  const auto elapsed = static_cast<double>(now - epoch_start_);
  const double weight = elapsed / (elapsed + kLoadEpoch);
  load_ += weight * (std::min(epoch_busy_ / elapsed, 1.0) - load_);
  mixed_load_ += weight * (epoch_mixed_ / elapsed - mixed_load_);
  const double load = std::min(load_, kHighestLoad);
  latency_ =
      dram_.latency + static_cast<Cycle>(dram_.loaded_latency * load / (1 - load) +
                                         dram_.mixed_latency * std::min(load_, 4 * mixed_load_));
  epoch_start_ = now;
  epoch_busy_ = epoch_mixed_ = 0;
}

Cycle DramChannel::transfer(Cycle now, double cycles) {
  const Cycle start = bus_.take_for(now, cycles);
  if (start >= epoch_start_ + kLoadEpoch) measure_load(start);
  epoch_busy_ += cycles;
  return start;
}

Cycle DramChannel::read(Cycle now, unsigned sectors) {
  Cycle& slot = misses_[oldest_miss_];
  if (++oldest_miss_ == misses_.size()) oldest_miss_ = 0;
  unmatched_reads_ = std::min(unmatched_reads_ + sectors, kControllerSectors);
  const Cycle start = transfer(std::max(now, slot), sectors * sector_cycles_);
  return slot = start + latency_;
}

Cycle DramChannel::write(Cycle now, unsigned sectors) {
  const unsigned mixed = std::min(sectors, unmatched_reads_);
  unmatched_reads_ -= mixed;
  epoch_mixed_ += mixed * sector_cycles_;
  return transfer(now, (sectors + mixed * dram_.turnaround) * sector_cycles_);
}

}  // namespace warpwise::timing
