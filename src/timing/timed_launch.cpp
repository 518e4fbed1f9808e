#include "timing/timed_launch.h"

#include <algorithm>

namespace warpwise::timing {
namespace {

std::unique_ptr<const spec::Gpu> suppose(const spec::Gpu& gpu, const exec::Launch& launch,
                                         const WhatIf& what_if) {
  if (!what_if.roomy && what_if.sms == 0) return nullptr;
  auto supposed = std::make_unique<spec::Gpu>(gpu);
  if (what_if.sms != 0) supposed->sm.count = what_if.sms;
  if (what_if.roomy) {
    // Blocks too small to fill an SM stand for parts of larger ones, with a warp for each subcore.
    const uint64_t warps = divide_up(launch.block.count(), kWarpSize);
    if (warps * gpu.sm.max_blocks < gpu.sm.max_warps) {
      supposed->launch.blocks_per_cycle *= static_cast<double>(divide_up(gpu.sm.subcores, warps));
    }
    supposed->sm.max_blocks = gpu.sm.max_warps;
    supposed->sm.registers *= gpu.sm.max_warps;
    supposed->shared.bytes_per_sm *= gpu.sm.max_warps;
  }
  return supposed;
}

exec::Launch with_open_locks(exec::Launch launch, const std::vector<Relief>& reliefs) {
  if (std::ranges::count(reliefs, Relief::kLockFree) == 0) return launch;
  auto program = std::make_shared<lower::Program>(*launch.program);
  for (size_t index = 0; index < reliefs.size(); ++index) {
    if (reliefs[index] != Relief::kLockFree) continue;
    lower::Op& op = program->ops[index];
    op.global_rule = op.shared_rule = [](uint64_t old, uint64_t, uint64_t) { return old; };
  }
  launch.program = std::move(program);
  return launch;
}

bool works_asynchronously(const lower::Op& op) {
  using enum lower::OpKind;
  constexpr std::array kKinds{kCopy,      kBulkCopy, kTensorCopy,   kPeerCopy,
                              kCopyGroup, kMbarrier, kGroupProduct, kClusterBarrier};
  return std::ranges::count(kKinds, op.kind) != 0;
}

/// L1 keeps its real size, however many blocks a trial lets in.
uint64_t carveout_on(const spec::Gpu& gpu, const exec::Grid& grid) {
  if (&gpu == &grid.gpu) return grid.occupancy.carveout_bytes;
  return exec::Grid(gpu, grid.launch, grid.environment).occupancy.carveout_bytes;
}

}  // namespace

TimedLaunch::TimedLaunch(const spec::Gpu& gpu, exec::Launch source,
                         const exec::Environment& surroundings, uint32_t first_code_line,
                         const WhatIf& what_if)
    : supposed_gpu(suppose(gpu, source, what_if)),
      launch(with_open_locks(std::move(source), what_if.reliefs)),
      environment(surroundings),
      grid(supposed_gpu ? *supposed_gpu : gpu, launch, environment),
      timings(with_reliefs(time_operations(gpu, grid.program, first_code_line), what_if.reliefs)),
      is_asynchronous(launch.cluster ||
                      std::ranges::any_of(grid.program.ops, works_asynchronously)),
      carveout_bytes(carveout_on(gpu, grid)),
      max_operations(what_if.operations),
      sample(grid, what_if.blocks),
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
  if (max_operations != 0 && operations() >= max_operations) return 0;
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

OpProfiles TimedLaunch::profiles() const {
  OpProfiles all(timings.size());
  for (const Worker& worker : workers) {
    for (size_t op = 0; op < all.size(); ++op) {
      all[op].counts += worker.context.counts[op];
      exec::add_stalls(all[op].stalls, worker.stalls[op]);
    }
  }
  return all;
}

Utilisation TimedLaunch::utilisation_of(const exec::Timing& timing, const L2Counts& sampled) const {
  const spec::Gpu& gpu = grid.gpu;
  const auto as_real = [](uint64_t count) { return static_cast<double>(count); };
  const double scale = timing.sampled_blocks != 0 ? sample.factor() : 1;

  Utilisation busy{};  // In cycles, until the end.
  for (size_t unit = 0; unit <= exec::kIssueSlot; ++unit) {
    busy[unit] = as_real(timing.units[unit].busy_cycles) / (gpu.sm.count * gpu.sm.subcores);
  }
  uint64_t l1_cycles = 0;
  for (const Worker& worker : workers) l1_cycles += worker.l1_cycles;
  busy[kL1Path] = as_real(l1_cycles) * scale / gpu.sm.count;
  busy[kL2Slices] = spec::kSectorBytes * as_real(timing.l2_sectors) /
                    (gpu.l2.slices * gpu.l2.slice_bytes_per_cycle);
  if (sampled.crossed != 0) {
    busy[kL2Slices] =
        std::max(busy[kL2Slices], spec::kSectorBytes * as_real(sampled.crossed) * scale /
                                      (gpu.l2.partitions * gpu.l2.link_bytes_per_cycle));
  }
  busy[kL2Atomics] = sampled.busiest_atomic_unit * scale;
  busy[kDramBus] = as_real(timing.dram_read_bytes + timing.dram_write_bytes) *
                   gpu.compute.clock_mhz * 1e6 / gpu.dram_peak_bytes_per_second();
  for (double& unit : busy)
    unit = std::min(unit / as_real(std::max<uint64_t>(timing.cycles, 1)), 1.0);
  return busy;
}

exec::LaunchResult TimedLaunch::report(const exec::Stop& stop, Cycle end, L2& l2,
                                       CounterSums counters) {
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
  utilisation = utilisation_of(timing, all);
  result.timing = std::move(timing);
  return result;
}

}  // namespace warpwise::timing
