#include "sampling/estimate.h"

#include <algorithm>
#include <cmath>

#include "sampling/unevenness.h"

namespace warpwise::sampling {
namespace {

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
  whole.busy[timing::kL2Atomics] = std::ranges::max(evidence.shadow.loads().first(gpu.l2.slices));
}

/// No launch is quicker than its busiest shared unit.
double least_cycles(const Measurement& whole, const Evidence& evidence) {
  const spec::Gpu& gpu = evidence.grid.gpu;
  return gpu.l2.latency + std::max(std::ranges::max(evidence.shadow.loads()),
                                   whole.busy[timing::kDramBus] / gpu.dram.efficiency);
}

/// The model's own error, that of correcting it, and that of a sample of blocks that differ. The
/// weights are fitted to the tuning programs of bench/sampled.py.
double error_of(const Measurement& whole, double modelled, double least, const Unevenness& uneven) {
  const double cycles = real(whole.timing.cycles);
  constexpr double kUnluckyCycles = 250;  // By which the last of many SMs ends after one of few.
  const double own =
      std::hypot(0.05 + 0.02 * utilisation_of(whole)[timing::kDramBus], kUnluckyCycles / cycles);
  double correction = std::abs(cycles - modelled) / std::max(cycles, modelled);
  // Like blocks that run at the limit of one unit leave little room for doubt.
  if (uneven.sampling_error == 0) correction = std::min(correction, 1.1 - least / cycles);
  return std::hypot(own, correction / 2, 0.75 * uneven.sampling_error);
}

}  // namespace

Estimate estimate_from_sample(const Evidence& evidence, const Sample& sample) {
  const double modelled = cycles_at_full_load(sample);
  Measurement whole = restate(sample.measured, evidence.counts, modelled);
  take_traffic(whole, evidence);
  const Unevenness uneven = unevenness_of(evidence, sample, whole);
  const double least = least_cycles(whole, evidence);
  whole = restate(whole, evidence.counts, std::max(modelled * uneven.factor + uneven.delay, least));
  return {whole, error_of(whole, modelled, least, uneven)};
}

Estimate estimate_from_other(const Evidence& evidence, const Estimate& other) {
  constexpr double kLeastError = 0.25;
  const double before = real(other.whole.timing.cycles);
  Measurement whole = restate(other.whole, evidence.counts, before);
  take_traffic(whole, evidence);
  const double cycles =
      std::max(before * effort_ratio(other.whole, evidence.counts), least_cycles(whole, evidence));
  return {restate(whole, evidence.counts, cycles),
          std::hypot(other.error, kLeastError, std::abs(cycles - before) / cycles)};
}

}  // namespace warpwise::sampling
