#include "report/kernel_totals.h"

#include <algorithm>
#include <numeric>

namespace warpwise::report {
namespace {

void add_scheduling(exec::Timing& total, const exec::Timing& more) {
  exec::Progression& progression = total.progression;
  progression.samples += more.progression.samples;
  progression.wps += (more.progression.wps - progression.wps) *
                     ratio(more.progression.samples, progression.samples);
  for (size_t unit = 0; unit < exec::kUnitCount; ++unit) {
    total.units[unit].conflicts += more.units[unit].conflicts;
    total.units[unit].conflict_cycles += more.units[unit].conflict_cycles;
    total.units[unit].busy_cycles += more.units[unit].busy_cycles;
  }
  total.subcore_cycles += more.subcore_cycles;
  for (const auto& [name, count] : more.counters) total.counters[name] += count;
}

void add_to(exec::Timing& total, const exec::Timing& more) {
  total.cycles += more.cycles;
  total.achieved_occupancy +=
      (more.achieved_occupancy - total.achieved_occupancy) * ratio(more.cycles, total.cycles);
  exec::add_stalls(total.stalls, more.stalls);
  total.l1_sectors += more.l1_sectors;
  total.l1_hits += more.l1_hits;
  total.l2_sectors += more.l2_sectors;
  total.l2_hits += more.l2_hits;
  total.dram_read_bytes += more.dram_read_bytes;
  total.dram_write_bytes += more.dram_write_bytes;
  add_scheduling(total, more);
}

bool same_shape(const device::LaunchRecord& a, const device::LaunchRecord& b) {
  return a.grid == b.grid && a.block == b.block && a.shared_bytes == b.shared_bytes;
}

}  // namespace

uint64_t LineTotals::warp_cycles() const {
  return std::accumulate(stalls.begin(), stalls.end(), counts.warp_instructions);
}

void KernelTotals::add(const device::LaunchRecord& record) {
  const exec::LaunchResult& result = record.result;
  const bool first = launches++ == 0;
  timed = result.timing.has_value();
  if (result.outcome != exec::Outcome::kCompleted) ++unfinished[result.outcome];
  if (result.timing && extrapolated(result)) {
    ++extrapolated_launches;
    sampled_blocks += result.timing->sampled_blocks;
    blocks_of_extrapolated += record.grid.count();
  }

  if (record.placement) placement.add(*record.placement);
  if (record.tuning) tuning.add(*record.tuning);
  if (record.quco) firmware_cycles += record.quco->cycles;

  const uint64_t cost_before = cost();
  counts += result.counts;
  if (result.timing) {
    add_to(timing, *result.timing);
    const double weight = ratio(result.timing->cycles, timing.cycles);
    for (size_t unit = 0; unit < utilisation.size(); ++unit) {
      utilisation[unit] += (record.activity.utilisation[unit] - utilisation[unit]) * weight;
    }
  }
  sampling.add(record);
  advice.add(record);
  for (const exec::LineProfile& profile : result.lines) {
    LineTotals& line = lines[profile.file][profile.line];
    line.counts += profile.counts;
    exec::add_stalls(line.stalls, profile.stalls);
  }

  const uint64_t launch_cost = cost() - cost_before;
  least_cost = first ? launch_cost : std::min(least_cost, launch_cost);
  if (!first && !same_shape(record, costliest)) shapes_differ = true;
  if (first || launch_cost > most_cost) {
    most_cost = launch_cost;
    costliest = record;
    costliest.result = {};
    costliest.placement.reset();
    costliest.tuning.reset();
  }
}

}  // namespace warpwise::report
