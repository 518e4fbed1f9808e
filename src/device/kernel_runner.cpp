#include "device/kernel_runner.h"

#include <algorithm>

#include "base/bits.h"
#include "device/cpu_timer.h"
#include "device/transfer.h"
#include "exec/functional.h"
#include "spec/occupancy.h"

namespace warpwise::device {
namespace {

uint64_t cycles_in(double ns, const spec::Gpu& gpu) {
  return static_cast<uint64_t>(ns * gpu.compute.clock_mhz / 1e3);
}

/// With no clock: the longer of issuing every instruction and moving every sector through DRAM.
uint64_t estimate_cycles(const exec::Launch& launch, const exec::Counts& counts,
                         const spec::Gpu& gpu) {
  const uint64_t schedulers = std::min<uint64_t>(launch.grid.count(), gpu.sm.count) *
                              std::min<uint64_t>(divide_up(launch.block.count(), kWarpSize) *
                                                     divide_up(launch.grid.count(), gpu.sm.count),
                                                 gpu.sm.subcores);
  const double bytes = static_cast<double>(counts.global_sectors) * spec::kSectorBytes;
  return gpu.launch.block_latency + std::max(divide_up(counts.warp_instructions, schedulers),
                                             cycles_in(dram_ns(bytes, gpu), gpu));
}

LaunchRecord describe(const Launch& launch, const spec::Gpu& gpu) {
  const exec::Launch& grid = launch.grid;
  LaunchRecord record;
  record.name = launch.kernel->name;
  record.stream = launch.stream;
  record.grid = grid.grid;
  record.block = grid.block;
  record.registers = grid.registers;
  record.registers_from = launch.kernel->registers_from;
  record.shared_bytes = uint64_t{grid.program->static_shared_bytes} + grid.dynamic_shared_bytes;
  const auto threads = static_cast<uint32_t>(grid.block.count());
  const spec::Occupancy fit = spec::occupancy(gpu, {threads, grid.registers, record.shared_bytes});
  record.theoretical_occupancy =
      static_cast<double>(fit.blocks_per_sm * divide_up(threads, kWarpSize)) / gpu.sm.max_warps;
  record.occupancy_limiter = fit.limiter;
  return record;
}

}  // namespace

KernelRunner::Run KernelRunner::run(const Launch& launch, double start_ns,
                                    exec::GlobalMemory& memory, exec::Services& services) {
  const spec::Gpu& gpu = options_.gpu;
  const bool timed = selector_.times_next(launch.kernel->name);
  const CpuTimer timer(timed && options_.threads > 1);
  const uint64_t start_cycle =
      std::max(next_cycle_, cycles_in(start_ns + gpu.launch.overhead_ns, gpu));
  const exec::Environment environment{memory, services, start_cycle, options_.max_cycles,
                                      timed ? options_.max_waves : 0};

  LaunchRecord record = describe(launch, gpu);
  if (timed && options_.cache_control == CacheControl::kAll) engine_.reset();
  if (timed && !engine_) engine_ = std::make_unique<timing::Engine>(gpu, options_.threads);
  record.result = timed ? engine_->run(launch.grid, environment)
                        : exec::run_functional(gpu, launch.grid, environment);
  record.cpu_seconds = timer.seconds();

  const uint64_t cycles = record.result.timing
                              ? record.result.timing->cycles
                              : estimate_cycles(launch.grid, record.result.counts, gpu);
  next_cycle_ = start_cycle + cycles;
  record.start_ns = start_ns + gpu.launch.overhead_ns;
  record.end_ns = record.start_ns + gpu.cycles_to_ns(cycles);
  return {std::move(record), gpu.launch.overhead_ns + gpu.cycles_to_ns(cycles)};
}

}  // namespace warpwise::device
