#include "timing/timed_launch.h"

#include <algorithm>

namespace warpwise::timing {

TimedLaunch::TimedLaunch(const spec::Gpu& gpu, exec::Launch source,
                         const exec::Environment& surroundings, uint32_t first_code_line)
    : launch(std::move(source)),
      environment(surroundings),
      grid(gpu, launch, environment),
      timings(time_operations(gpu, grid.program, first_code_line)),
      has_copy_groups(
          std::ranges::count(grid.program.ops, lower::OpKind::kCopyGroup, &lower::Op::kind) > 0),
      sample(grid),
      watch(grid) {
  add_workers(1);
}

void TimedLaunch::add_workers(unsigned count) {
  while (workers.size() < count) contexts.push_back(&workers.emplace_back(grid, watch).context);
}

uint64_t TimedLaunch::operations() const {
  uint64_t total = 0;
  for (const Worker& worker : workers) total += worker.operations;
  return total;
}

Cycle TimedLaunch::last_activity() const {
  Cycle last = begun == kNever ? ready : begun;
  for (const Worker& worker : workers) last = std::max(last, worker.last_activity);
  return last;
}

Cycle TimedLaunch::limit() const {
  const uint64_t cycles = environment.max_cycles;
  return cycles == 0 ? kNever : begun + std::min(cycles, kNever - begun);
}

std::array<exec::UnitUse, exec::kUnitCount> TimedLaunch::use_of_units() const {
  std::array<exec::UnitUse, exec::kUnitCount> units{};
  exec::UnitUse& issue_slot = units[exec::kIssueSlot];
  for (const Worker& worker : workers) {
    for (size_t unit = 0; unit < units.size(); ++unit) {
      units[unit].conflicts += worker.conflicts[unit];
    }
    units[exec::kInstructionCache].conflict_cycles += worker.fetch_cycles;
    for (size_t op = 0; op < timings.size(); ++op) {
      const OpTiming& timing = timings[op];
      const exec::StallCycles& stalls = worker.stalls[op];
      const uint64_t executions = worker.context.counts[op].warp_instructions;
      units[timing.pipe].busy_cycles += executions * timing.pipe_cycles;
      units[timing.pipe].conflict_cycles += stalls[static_cast<size_t>(timing.port_stall)];
      issue_slot.busy_cycles += executions * timing.issue_cycles;
      issue_slot.conflict_cycles += stalls[static_cast<size_t>(exec::Stall::kNotSelected)];
    }
  }
  return units;
}

exec::LaunchResult TimedLaunch::report(const exec::Stop& stop, Cycle end, L2& l2,
                                       CounterSums counters) const {
  exec::Timing timing{.cycles = end - std::min(begun, end),
                      .units = use_of_units(),
                      .counters = std::move(counters)};
  WpsTally wps;
  std::vector<exec::StallCycles> stalls(grid.program.ops.size());
  uint64_t warp_cycles = 0;
  uint64_t active_cycles = 0;
  for (const Worker& worker : workers) {
    for (size_t op = 0; op < stalls.size(); ++op) exec::add_stalls(stalls[op], worker.stalls[op]);
    timing.stalls[static_cast<size_t>(exec::Stall::kDrain)] += worker.drain_cycles;
    timing.l1_sectors += worker.l1.sectors;
    timing.l1_hits += worker.l1.hits;
    warp_cycles += worker.warp_cycles;
    active_cycles += worker.active_cycles;
    wps += worker.wps;
  }
  timing.progression = wps.result();
  timing.subcore_cycles = active_cycles * grid.gpu.sm.subcores;
  for (const exec::StallCycles& each : stalls) exec::add_stalls(timing.stalls, each);
  timing.achieved_occupancy =
      static_cast<double>(warp_cycles) /
      static_cast<double>(std::max<uint64_t>(active_cycles, 1) * grid.gpu.sm.max_warps);

  L2Counts all;
  L2Counts late;
  if (begun != kNever) {
    all = l2.take_counts(static_cast<Account>(2 * place));
    late = l2.take_counts(static_cast<Account>(2 * place + 1));
    all += late;
  }
  timing.l2_sectors = all.sectors;
  timing.l2_hits = all.hits;
  timing.dram_read_bytes = all.dram_reads * spec::kSectorBytes;
  timing.dram_write_bytes = all.dram_writes * spec::kSectorBytes;

  exec::LaunchResult result = exec::summarise(grid, stop, contexts, stalls);
  if (result.outcome == exec::Outcome::kCompleted) sample.extrapolate(result, timing, all, late);
  result.timing = std::move(timing);
  return result;
}

}  // namespace warpwise::timing
