#include "sampling/unevenness.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "sampling/schedule.h"
#include "timing/op_timing.h"

namespace warpwise::sampling {
namespace {

/// The cycles that warps would also spend on an operation if they had their SMs to themselves.
double own_cycles(const timing::OpProfile& profile) {
  using enum exec::Stall;
  uint64_t cycles = std::reduce(profile.stalls.begin(), profile.stalls.end());
  for (const auto stall : {kNotSelected, kMathPipeThrottle, kMioThrottle, kLgThrottle, kBarrier}) {
    cycles -= profile.stalls[static_cast<size_t>(stall)];
  }
  return real(cycles + profile.counts.warp_instructions);
}

/// A guess at that for the operations that only untimed blocks ran, from one warp that goes
/// straight through them. Half its loads hit in L1, and the others in L2.
std::vector<double> cycles_by_dependences(const Evidence& evidence, const Measurement& measured) {
  const spec::Gpu& gpu = evidence.grid.gpu;
  const lower::Program& program = evidence.grid.program;
  const std::vector<timing::OpTiming> timings = timing::time_operations(gpu, program, 1);
  std::vector<double> cycles(timings.size());
  struct Result {
    double ready = 0;
    uint64_t executions = 0;
  };
  std::vector<Result> results(timing::scoreboard_slots(program));
  double now = 0;
  for (size_t op = 0; op < timings.size(); ++op) {
    const exec::Counts& counts = evidence.counts[op];
    if (counts.warp_instructions == 0 || measured.profiles[op].counts.warp_instructions != 0)
      continue;
    const timing::OpTiming& timing = timings[op];
    const auto slots = std::span(timing.slots).first(timing.registers);
    double issue = now;
    for (const uint32_t slot : slots) {
      // Only the first round of a loop waits for what came before it.
      const bool recurs = 2 * results[slot].executions >= counts.warp_instructions;
      if (recurs) issue = std::max(issue, results[slot].ready);
    }
    const double latency = counts.global_requests != 0   ? (gpu.l1.latency + gpu.l2.latency) / 2.0
                           : counts.local_requests != 0  ? gpu.l1.latency
                           : counts.shared_requests != 0 ? gpu.shared.latency
                                                         : timing.latency;
    for (const uint32_t slot : slots.first(timing.results)) {
      results[slot] = {issue + latency, counts.warp_instructions};
    }
    const double next = issue + std::max(timing.issue_cycles, timing.pipe_cycles);
    cycles[op] = next - std::exchange(now, next);
  }
  return cycles;
}

/// The mean of that over the executions that the grid has beyond `times` the sample's. Long warps
/// are long because of those.
double latency_of_excess(const Evidence& evidence, const Measurement& measured, double times,
                         double usual) {
  const OpCounts& counts = evidence.counts;
  const std::vector<double> guesses = cycles_by_dependences(evidence, measured);
  double cycles = usual;
  double executions = 1;
  for (size_t op = 0; op < counts.size(); ++op) {
    const double timed = real(measured.profiles[op].counts.warp_instructions);
    const double excess = std::max(real(counts[op].warp_instructions) - times * timed, 0.0);
    cycles += excess * (timed == 0 ? guesses[op] : own_cycles(measured.profiles[op]) / timed);
    executions += excess;
  }
  return cycles / executions;
}

/// The slope of the timed blocks' lifetimes against their longest warps. Long warps outlast the
/// crowd, and so speed up. Where lengths hardly differ, it stays near `prior`.
double fitted_latency(const Sample& sample, std::span<const BlockWork> works, const Sketch& model,
                      double prior) {
  std::vector<uint64_t> ends = sample.timed.ends;
  std::ranges::sort(ends);
  double covariance = 0;
  double variance = 0;
  for (size_t index = 0; index < works.size(); ++index) {
    const double start = index < model.seats
                             ? real(index) * model.block_interval
                             : real(ends[index - model.seats]) + model.block_latency;
    const double excess = works[index].longest_warp - model.usual_length;
    covariance += excess * (real(sample.timed.ends[index]) - start);
    variance += excess * excess;
  }
  const double weight = real(works.size()) * std::pow(model.usual_length / 4, 2) + 1;
  return std::clamp((covariance + weight * prior) / (variance + weight), prior / 3, prior * 1.5);
}

double busiest_in_memory(const Measurement& measured) {
  return std::max(measured.busy[timing::kL2Slices], measured.busy[timing::kDramBus]);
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

/// Whether no block stands out and the timed ones use memory as all do, so that there is nothing to
/// schedule.
bool are_alike(std::span<const BlockWork> works, const exec::Counts& all,
               const exec::Counts& timed) {
  constexpr double kTolerance = 0.01;
  const double times = real(all.warp_instructions) / real(timed.warp_instructions);
  const double sectors = factor_of(real(all.global_sectors), times * real(timed.global_sectors));
  const double most = (1 + kTolerance) * real(all.warp_instructions) / real(works.size());
  return std::abs(sectors - 1) <= kTolerance &&
         std::ranges::all_of(works, [&](const BlockWork& work) { return work.total <= most; });
}

double relative_spread(std::span<const BlockWork> works, double operations) {
  const double mean = operations / real(works.size());
  double squares = 0;
  for (const BlockWork& work : works) squares += std::pow(work.total - mean, 2);
  return std::sqrt(squares / real(works.size())) / mean;
}

/// Cuts each block down to the longest of the `timed`.
std::vector<BlockWork> no_longer_than(std::span<const BlockWork> timed,
                                      std::span<const BlockWork> works) {
  const float longest = std::ranges::max(timed, {}, &BlockWork::longest_warp).longest_warp;
  std::vector<BlockWork> cut(works.begin(), works.end());
  for (BlockWork& work : cut) {
    if (work.longest_warp > longest) work = {work.total * longest / work.longest_warp, longest};
  }
  return cut;
}

Sketch sketch_of_model(const Evidence& evidence, const Sample& sample,
                       std::span<const BlockWork> works, double operations) {
  const spec::Gpu& gpu = evidence.grid.gpu;
  const Plan& plan = sample.plan;
  const Measurement& measured = sample.measured;
  Sketch model{.sms = plan.sms,
               .seats = plan.seats,
               .block_interval = 1 / (gpu.launch.blocks_per_cycle * plan.scale),
               .block_latency = real(gpu.launch.block_latency)};
  for (const timing::OpProfile& op : measured.profiles)
    model.latency += own_cycles(op) / operations;
  for (const BlockWork& work : works) model.usual_length += work.longest_warp / real(works.size());
  const double times = real(sample.works.size()) / real(works.size());
  model.later_latency = fitted_latency(sample, works, model,
                                       latency_of_excess(evidence, measured, times, model.latency));

  const std::span<const double> loads = evidence.shadow.loads();
  const auto hottest = static_cast<size_t>(std::ranges::max_element(loads) - loads.begin());
  model.sm_time = std::ranges::max(std::span(measured.busy).first(timing::kL2Slices)) *
                  gpu.sm.count / operations;
  model.shared_time =
      std::max(busiest_in_memory(measured), sample.loads[hottest]) / plan.scale / operations;
  return model;
}

}  // namespace

Unevenness unevenness_of(const Evidence& evidence, const Sample& sample, const Measurement& whole) {
  const spec::Gpu& gpu = evidence.grid.gpu;
  const Plan& plan = sample.plan;
  const double effort = effort_ratio(sample.measured, evidence.counts);
  const Unevenness by_mean{
      .factor = effort * real(plan.blocks.size()) / real(evidence.grid.launch.grid.count()),
      .delay = (1 / plan.scale - 1) / gpu.launch.blocks_per_cycle};
  if (sample.works.empty()) return by_mean;
  const exec::Counts timed_counts = sum_of(sample.measured.counts());
  const exec::Counts all_counts = sum_of(evidence.counts);
  const double timed = real(timed_counts.warp_instructions);
  const double all = real(all_counts.warp_instructions);
  const std::vector<BlockWork> works = timed_works(sample, timed);
  for (size_t index = 0; index < works.size(); ++index) {
    sample.works[plan.blocks[index]] = works[index];
  }
  if (are_alike(sample.works, all_counts, timed_counts)) return by_mean;

  const Sketch model = sketch_of_model(evidence, sample, works, timed);
  Sketch full = model;
  full.sms = gpu.sm.count;
  full.seats = evidence.grid.wave_blocks;
  full.block_interval = 1 / gpu.launch.blocks_per_cycle;
  full.sm_time *= effort * timed / all;
  full.shared_time =
      std::max(busiest_in_memory(whole), std::ranges::max(evidence.shadow.loads())) / all;
  const double spread = relative_spread(sample.works, all) / std::sqrt(real(works.size()));

  // What the sketch leaves out grows with the crowd of blocks, and not with a few that outlast it.
  const double whole_grid = rough_cycles(full, sample.works, sample.works.size());
  const double crowd = rough_cycles(full, no_longer_than(works, sample.works), sample.works.size());
  return {.factor = factor_of(crowd, rough_cycles(model, works, plan.load)),
          .sampling_error = std::min(spread, 0.5),
          .delay = std::max(whole_grid - crowd, 0.0)};
}

}  // namespace warpwise::sampling
