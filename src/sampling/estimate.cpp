#include "sampling/estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sampling/schedule.h"
#include "timing/memory/dram_channel.h"

namespace warpwise::sampling {
namespace {

using exec::Stall;

/// The model's cycles, had it run its whole load. The mean ends of two waves differ by whole
/// periods. The last wave is left out, since it has the SMs more and more to itself.
double cycles_at_full_load(const Sample& sample) {
  const Plan& plan = sample.plan;
  const double cycles = real(sample.measured.timing.cycles);
  if (plan.load == plan.blocks.size()) return cycles;
  std::vector<uint64_t> ends = sample.timed.ends;
  std::ranges::sort(ends);
  const uint64_t apart = ends.size() - 2 * plan.seats;
  double sum = 0;
  for (uint64_t rank = 0; rank < plan.seats; ++rank) sum += real(ends[rank + apart] - ends[rank]);
  return cycles + sum / real(plan.seats * apart) * real(plan.load - plan.blocks.size());
}

/// Warp cycles that a warp would also spend if it had its SM to itself.
double own_cycles(const exec::Timing& timing, const exec::Counts& counts) {
  uint64_t cycles = std::reduce(timing.stalls.begin(), timing.stalls.end());
  for (const Stall stall : {Stall::kNotSelected, Stall::kMathPipeThrottle, Stall::kMioThrottle,
                            Stall::kLgThrottle, Stall::kBarrier}) {
    cycles -= timing.stalls[static_cast<size_t>(stall)];
  }
  return real(cycles + counts.warp_instructions);
}

double busiest_in_sm(const Measurement& measured) {
  return std::ranges::max(std::span(measured.busy).first(timing::kL2Slices));
}

double busiest_in_memory(const Measurement& measured) {
  return std::max(measured.busy[timing::kL2Slices], measured.busy[timing::kDramBus]);
}

/// The shadow has seen every block, so it knows these better than the sample does. It has not seen
/// their local memory.
void take_traffic(Measurement& whole, const Evidence& evidence) {
  const spec::Gpu& gpu = evidence.grid.gpu;
  const bool has_local = sum_of(evidence.counts).local_requests != 0;
  const auto take = [&](uint64_t& bytes, uint64_t sectors) {
    bytes = std::max(sectors * spec::kSectorBytes, has_local ? bytes : 0);
  };
  exec::Timing& timing = whole.timing;
  take(timing.dram_read_bytes, evidence.shadow.traffic().dram_reads);
  take(timing.dram_write_bytes, evidence.shadow.traffic().dram_writes);
  whole.busy[timing::kDramBus] = real(timing.dram_read_bytes + timing.dram_write_bytes) *
                                 gpu.compute.clock_mhz * 1e6 / gpu.dram_peak_bytes_per_second();
  whole.busy[timing::kL2Atomics] = std::ranges::max(evidence.shadow.atomic_loads());
}

/// No launch is quicker than its busiest shared unit.
double least_cycles(const Measurement& whole, const spec::Gpu& gpu) {
  return gpu.l2.latency + std::max(whole.busy[timing::kL2Atomics],
                                   whole.busy[timing::kDramBus] / gpu.dram.efficiency);
}

/// The timed blocks' work, in operations.
std::vector<BlockWork> timed_works(const Sample& sample, double operations) {
  std::vector<BlockWork> works = sample.timed.works;
  double instructions = 0;
  for (const BlockWork& work : works) instructions += work.total;
  const auto factor = static_cast<float>(factor_of(operations, instructions));
  for (BlockWork& work : works) work = {work.total * factor, work.longest_warp * factor};
  return works;
}

/// How much longer the GPU takes for the grid than the model for its load of sampled blocks.
double unevenness(const Evidence& evidence, const Sample& sample, const Measurement& whole) {
  const spec::Gpu& gpu = evidence.grid.gpu;
  const Plan& plan = sample.plan;
  const Measurement& measured = sample.measured;
  const double blocks = real(evidence.grid.launch.grid.count());
  const double effort = effort_ratio(measured, evidence.counts);
  if (sample.works.empty()) return effort * real(plan.blocks.size()) / blocks;

  const exec::Counts counts = sum_of(measured.counts());
  const double timed = real(counts.warp_instructions);
  const double all = real(sum_of(evidence.counts).warp_instructions);
  const std::vector<BlockWork> works = timed_works(sample, timed);
  for (size_t index = 0; index < works.size(); ++index) {
    sample.works[plan.blocks[index]] = works[index];
  }
  const std::span<const double> loads = evidence.shadow.atomic_loads();
  const auto hottest = static_cast<size_t>(std::ranges::max_element(loads) - loads.begin());

  const Sketch model{
      .sms = plan.sms,
      .seats = plan.seats,
      .block_interval = 1 / (gpu.launch.blocks_per_cycle * plan.scale),
      .block_latency = real(gpu.launch.block_latency),
      .latency = own_cycles(measured.timing, counts) / timed,
      .sm_time = busiest_in_sm(measured) * gpu.sm.count / timed,
      .shared_time =
          std::max(busiest_in_memory(measured), sample.atomic_loads[hottest]) / plan.scale / timed};
  const double mix = effort * timed / all;
  const Sketch full{.sms = gpu.sm.count,
                    .seats = evidence.grid.wave_blocks,
                    .block_interval = 1 / gpu.launch.blocks_per_cycle,
                    .block_latency = model.block_latency,
                    .latency = model.latency * mix,
                    .sm_time = model.sm_time * mix,
                    .shared_time = std::max(busiest_in_memory(whole), loads[hottest]) / all};
  return factor_of(rough_cycles(full, sample.works, sample.works.size()),
                   rough_cycles(model, works, plan.load));
}

}  // namespace

Estimate estimate_from_sample(const Evidence& evidence, const Sample& sample) {
  const double modelled = cycles_at_full_load(sample);
  Measurement whole = restate(sample.measured, evidence.counts, modelled);
  take_traffic(whole, evidence);
  const double cycles = std::max(modelled * unevenness(evidence, sample, whole),
                                 least_cycles(whole, evidence.grid.gpu));
  const double correction = std::abs(cycles - modelled) / std::max(cycles, modelled);
  return {restate(whole, evidence.counts, cycles), std::hypot(0.05, correction / 2)};
}

Estimate estimate_from_other(const Evidence& evidence, const Estimate& other) {
  constexpr double kLeastError = 0.25;
  const double before = real(other.whole.timing.cycles);
  Measurement whole = restate(other.whole, evidence.counts, before);
  take_traffic(whole, evidence);
  const double cycles = std::max(before * effort_ratio(other.whole, evidence.counts),
                                 least_cycles(whole, evidence.grid.gpu));
  return {restate(whole, evidence.counts, cycles),
          std::hypot(other.error, kLeastError, std::abs(cycles - before) / cycles)};
}

}  // namespace warpwise::sampling
