#include "timing/wave_sample.h"

#include <algorithm>

#include "base/bits.h"

namespace warpwise::timing {
namespace {

double real(uint64_t value) { return static_cast<double>(value); }

/// A grid of 2^63 blocks is legal, so figures stop short of overflowing.
uint64_t times(uint64_t value, double factor) {
  return static_cast<uint64_t>(std::round(std::min(real(value) * factor, real(kNever))));
}

void scale(exec::Counts& counts, exec::StallCycles& stalls, double factor) {
  for (uint64_t* count :
       {&counts.warp_instructions, &counts.thread_instructions, &counts.global_requests,
        &counts.global_sectors, &counts.shared_requests, &counts.shared_bank_conflicts,
        &counts.local_requests, &counts.constant_requests}) {
    *count = times(*count, factor);
  }
  for (uint64_t& cycles : stalls) cycles = times(cycles, factor);
}

}  // namespace

WaveSample::WaveSample(const exec::Grid& grid)
    : grid_(grid), wave_(uint64_t{grid.occupancy.blocks_per_sm} * grid.gpu.sm.count) {
  const uint64_t all = grid.launch.grid.count();
  const uint64_t limit = grid.environment.max_waves;
  waves_ = limit == 0 ? divide_up(all, wave_) : std::min(limit, divide_up(all, wave_));
  early_waves_ = waves_ / 2;
  blocks_ = std::min(all, waves_ * wave_);
}

void WaveSample::note_end(uint64_t rank, Cycle elapsed) {
  const uint64_t wave = rank / wave_ + 1;
  if (wave == early_waves_) early_ends_ += elapsed;
  if (wave == waves_) last_ends_ += elapsed;
}

/// The mean end times of two waves differ by whole periods, whether the blocks of a wave end
/// together or one after another.
double WaveSample::cycles_per_wave(uint64_t sample_cycles) const {
  if (early_waves_ == 0) return real(sample_cycles);
  return (real(last_ends_) - real(early_ends_)) / real(wave_ * (waves_ - early_waves_));
}

void WaveSample::extrapolate(exec::LaunchResult& result, exec::Timing& timing,
                             const L2Counts& late) const {
  const uint64_t all = grid_.launch.grid.count();
  if (blocks_ == all) return;
  const spec::Gpu& gpu = grid_.gpu;
  timing.sampled_blocks = blocks_;

  const double factor = real(all) / real(blocks_);
  scale(result.counts, timing.stalls, factor);
  for (exec::LineProfile& line : result.lines) scale(line.counts, line.stalls, factor);
  timing.l1_sectors = times(timing.l1_sectors, factor);
  timing.l1_hits = times(timing.l1_hits, factor);

  const double repeats = real(all - blocks_) / real(blocks_ - early_waves_ * wave_);
  timing.l2_sectors += times(late.sectors, repeats);
  timing.l2_hits += times(late.hits, repeats);
  timing.dram_read_bytes += times(late.dram_reads, repeats) * spec::kSectorBytes;

  // The launch ends with the SMs that get a block more than the others.
  const double waves_left =
      real(divide_up(all - blocks_, uint64_t{gpu.sm.count})) / grid_.occupancy.blocks_per_sm;
  uint64_t more_cycles = times(1, waves_left * cycles_per_wave(timing.cycles));

  // L2 may have soaked up the sample's writes, but it cannot hold the whole grid's.
  const uint64_t dirtied = times(late.dirtied, repeats);
  const uint64_t overflow = dirtied - std::min(dirtied, gpu.l2.bytes / spec::kSectorBytes);
  const uint64_t writes = std::max(times(late.dram_writes, repeats), overflow);
  timing.dram_write_bytes += writes * spec::kSectorBytes;
  if (overflow != 0) {
    const uint64_t reads = times(late.dram_reads, repeats);
    const uint64_t sectors = reads + writes + times(std::min(reads, writes), gpu.dram.turnaround);
    more_cycles = std::max(more_cycles, times(sectors, dram_cycles_per_sector(gpu)));
  }
  timing.cycles += more_cycles;
}

}  // namespace warpwise::timing
