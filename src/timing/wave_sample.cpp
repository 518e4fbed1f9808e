#include "timing/wave_sample.h"

#include <algorithm>

#include "base/bits.h"

namespace warpwise::timing {
namespace {

double real(uint64_t value) { return static_cast<double>(value); }

/// A grid of 2^63 blocks is legal, so figures stop short of overflowing.
uint64_t whole(double value) {
  return static_cast<uint64_t>(std::round(std::clamp(value, 0.0, real(kNever))));
}

uint64_t times(uint64_t value, double factor) { return whole(real(value) * factor); }

/// L2 may have soaked up the sample's writes, but dirty sectors can have only their share of it.
/// Returns the part of the skipped blocks that find that full, and so wait for DRAM.
double overflowing_share(const spec::Gpu& gpu, const L2Counts& sampled, const L2Counts& late,
                         double repeats) {
  if (late.dirtied == 0) return 0;
  const double capacity = real(gpu.l2.bytes / spec::kSectorBytes) * real(late.dirtied) /
                          real(std::max(late.placed, late.dirtied));
  const double room = capacity - real(sampled.dirtied) + real(sampled.dram_writes);
  return std::clamp(1 - room / (real(late.dirtied) * repeats), 0.0, 1.0);
}

void scale(exec::Counts& counts, exec::StallCycles& stalls, double factor) {
  for (uint64_t* count :
       {&counts.warp_instructions, &counts.thread_instructions, &counts.global_requests,
        &counts.global_sectors, &counts.shared_requests, &counts.shared_bank_conflicts,
        &counts.local_requests, &counts.constant_requests, &counts.remote_shared_requests,
        &counts.remote_shared_bytes, &counts.tensor_instructions, &counts.tensor_operations,
        &counts.steering_warp_instructions, &counts.steering_thread_instructions}) {
    *count = times(*count, factor);
  }
  for (uint64_t& cycles : stalls) cycles = times(cycles, factor);
}

/// WPS and the idle shares stay those of the sample.
void scale_scheduling(exec::Timing& timing, double factor) {
  timing.progression.samples = times(timing.progression.samples, factor);
  timing.subcore_cycles = times(timing.subcore_cycles, factor);
  for (exec::UnitUse& unit : timing.units) {
    unit = {times(unit.conflicts, factor), times(unit.conflict_cycles, factor),
            times(unit.busy_cycles, factor)};
  }
  for (auto& [name, count] : timing.counters) count = times(count, factor);
}

}  // namespace

WaveSample::WaveSample(const exec::Grid& grid, uint64_t most_blocks)
    : grid_(grid),
      all_(most_blocks != 0 ? most_blocks : grid.launch.grid.count()),
      wave_(grid.wave_blocks) {
  const uint64_t limit = grid.environment.max_waves;
  waves_ = limit == 0 ? divide_up(all_, wave_) : std::min(limit, divide_up(all_, wave_));
  early_waves_ = waves_ / 2;
  blocks_ = std::min(all_, waves_ * wave_);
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
                             const L2Counts& sampled, const L2Counts& late) const {
  if (blocks_ == all_) return;
  const spec::Gpu& gpu = grid_.gpu;
  timing.sampled_blocks = blocks_;

  const double factor = this->factor();
  scale(result.counts, timing.stalls, factor);
  for (exec::LineProfile& line : result.lines) scale(line.counts, line.stalls, factor);
  for (auto& [line, issued] : result.ptx_lines) {
    issued = {times(issued.warp_instructions, factor), times(issued.thread_instructions, factor),
              times(issued.stall_cycles, factor)};
  }
  timing.l1_sectors = times(timing.l1_sectors, factor);
  timing.l1_hits = times(timing.l1_hits, factor);
  scale_scheduling(timing, factor);

  const double repeats = real(all_ - blocks_) / real(blocks_ - early_waves_ * wave_);
  timing.l2_sectors += times(late.sectors, repeats);
  timing.l2_hits += times(late.hits, repeats);
  timing.dram_read_bytes += times(late.dram_reads, repeats) * spec::kSectorBytes;

  // The launch ends with the SMs that get a block more than the others. Blocks do not wait for
  // their reductions, so those may be what sets the pace.
  const uint64_t sms = divide_up(wave_, grid_.occupancy.blocks_per_sm);
  const double waves_left = real(divide_up(all_ - blocks_, sms)) / grid_.occupancy.blocks_per_sm;
  double cycles =
      std::max(waves_left * cycles_per_wave(timing.cycles), late.busiest_atomic_unit * repeats);

  double writes = real(late.dram_writes) * repeats;
  if (const double share = overflowing_share(gpu, sampled, late, repeats); share > 0) {
    const double overflow = share * real(late.dirtied) * repeats;
    const double reads = share * real(late.dram_reads) * repeats;
    const double sectors = reads + overflow + std::min(reads, overflow) * gpu.dram.turnaround;
    cycles = std::max(cycles, (1 - share) * cycles + sectors * dram_cycles_per_sector(gpu));
    writes = std::max(writes, overflow);
  }
  timing.dram_write_bytes += whole(writes) * spec::kSectorBytes;
  timing.cycles += whole(cycles);
}

}  // namespace warpwise::timing
