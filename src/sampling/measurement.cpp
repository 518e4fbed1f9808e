#include "sampling/measurement.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "exec/profile.h"

namespace warpwise::sampling {
namespace {

void scale(uint64_t& count, double factor) {
  count = static_cast<uint64_t>(std::llround(real(count) * factor));
}

/// A local access is a line for each word, or more.
double sectors_of(const exec::Counts& counts) {
  return real(counts.global_sectors + counts.local_requests * 4);
}

void scale_memory(Measurement& measured, double factor) {
  exec::Timing& timing = measured.timing;
  for (uint64_t* count : {&timing.l1_sectors, &timing.l1_hits, &timing.l2_sectors, &timing.l2_hits,
                          &timing.dram_read_bytes, &timing.dram_write_bytes}) {
    scale(*count, factor);
  }
  for (size_t unit = timing::kL2Slices; unit < timing::kResourceCount; ++unit) {
    measured.busy[unit] *= factor;
  }
}

void scale_scheduling(Measurement& measured, double factor) {
  exec::Timing& timing = measured.timing;
  scale(timing.progression.samples, factor);
  scale(timing.subcore_cycles, factor);
  for (exec::UnitUse& unit : timing.units) {
    for (uint64_t* count : {&unit.conflicts, &unit.conflict_cycles, &unit.busy_cycles}) {
      scale(*count, factor);
    }
  }
  for (auto& [name, count] : timing.counters) scale(count, factor);
  for (size_t unit = 0; unit < timing::kL2Slices; ++unit) measured.busy[unit] *= factor;
}

}  // namespace

OpCounts Measurement::counts() const {
  OpCounts all(profiles.size());
  std::ranges::transform(profiles, all.begin(), &timing::OpProfile::counts);
  return all;
}

Measurement measurement_of(const timing::Engine::Ended& ended, double sm_part, double shared_part) {
  Measurement measured{ended.result.timing.value_or(exec::Timing()), ended.profiles};
  for (size_t unit = 0; unit < timing::kResourceCount; ++unit) {
    measured.busy[unit] = ended.activity.utilisation[unit] * real(measured.timing.cycles) *
                          (unit < timing::kL2Slices ? sm_part : shared_part);
  }
  return measured;
}

double effort_ratio(const Measurement& measured, const OpCounts& counts) {
  double spent = 0;
  double executed = 0;
  double expected = 0;
  double unseen = 0;  // Executions of operations that were never timed.
  for (size_t op = 0; op < counts.size(); ++op) {
    const timing::OpProfile& profile = measured.profiles[op];
    const double executions = real(profile.counts.warp_instructions);
    const double cycles =
        executions + real(std::reduce(profile.stalls.begin(), profile.stalls.end()));
    spent += cycles;
    executed += executions;
    if (executions == 0) {
      unseen += real(counts[op].warp_instructions);
    } else {
      expected += cycles / executions * real(counts[op].warp_instructions);
    }
  }
  return factor_of(expected + unseen * factor_of(spent, executed), spent);
}

Measurement restate(const Measurement& measured, const OpCounts& counts, double cycles) {
  constexpr auto kDrain = static_cast<size_t>(exec::Stall::kDrain);
  const exec::Counts before = sum_of(measured.counts());
  const exec::Counts after = sum_of(counts);
  const double work = factor_of(real(after.warp_instructions), real(before.warp_instructions));

  Measurement stated = measured;
  exec::Timing& timing = stated.timing;
  timing.stalls = {};
  timing.stalls[kDrain] = measured.timing.stalls[kDrain];
  scale(timing.stalls[kDrain], work);
  for (size_t op = 0; op < counts.size(); ++op) {
    timing::OpProfile& profile = stated.profiles[op];
    const double factor =
        factor_of(real(counts[op].warp_instructions), real(profile.counts.warp_instructions));
    for (uint64_t& stalled : profile.stalls) scale(stalled, factor);
    profile.counts = counts[op];
    exec::add_stalls(timing.stalls, profile.stalls);
  }
  scale_memory(stated, factor_of(sectors_of(after), sectors_of(before)));
  scale_scheduling(stated, work);
  scale(timing.progression.span_cycles, factor_of(cycles, real(timing.cycles)));
  timing.cycles = static_cast<uint64_t>(std::llround(cycles));
  return stated;
}

timing::Utilisation utilisation_of(const Measurement& measured) {
  timing::Utilisation shares = measured.busy;
  for (double& unit : shares) {
    unit = std::min(unit / real(std::max<uint64_t>(measured.timing.cycles, 1)), 1.0);
  }
  return shares;
}

exec::LaunchResult summarise(const exec::Grid& grid, const timing::OpProfiles& profiles) {
  const exec::SpinWatch watch(grid);
  exec::Context context(grid, watch);
  std::vector<exec::StallCycles> stalls(profiles.size());
  for (size_t op = 0; op < profiles.size(); ++op) {
    context.counts[op] = profiles[op].counts;
    stalls[op] = profiles[op].stalls;
  }
  return exec::summarise(grid, {}, std::array{&context}, stalls);
}

}  // namespace warpwise::sampling
