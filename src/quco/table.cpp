#include "quco/table.h"

#include <algorithm>
#include <cmath>

#include "base/bits.h"

namespace warpwise::quco {
namespace {

/// Policies divide by rates, so none is 0.
uint32_t rate(double value) {
  return static_cast<uint32_t>(std::clamp(std::round(value), 1.0, double{UINT32_MAX}));
}

}  // namespace

Table table_of(const spec::Gpu& gpu) {
  const spec::Gpu::L2& l2 = gpu.l2;
  const uint32_t fma_interval =
      std::max(gpu.pipeline(spec::Pipe::kFp32).interval, gpu.sm.issue_interval);
  return {
      .version = kInterfaceVersion,
      .clock_mhz = rate(gpu.compute.clock_mhz),
      .sm_count = gpu.sm.count,
      .subcores = gpu.sm.subcores,
      .max_warps = gpu.sm.max_warps,
      .max_blocks = gpu.sm.max_blocks,
      .registers = gpu.sm.registers,
      .fma_per_cycle = std::max(gpu.sm.subcores * kWarpSize / fma_interval, 1U),
      .shared_bytes = gpu.shared.bytes_per_sm,
      .register_granule = gpu.sm.register_granule,
      .shared_bytes_per_block = gpu.shared.max_bytes_per_block,
      .shared_reserved_bytes = gpu.shared.reserved_bytes_per_block,
      .shared_granule = gpu.shared.granule,
      .line_bytes = spec::kLineBytes,
      .l1_bytes = gpu.l1.bytes,
      .l1_max_misses = gpu.l1.max_misses,
      .l2_kib = static_cast<uint32_t>(l2.bytes / 1024),
      .l2_latency = l2.latency,
      .l2_bytes_per_cycle = rate(l2.slices * l2.slice_bytes_per_cycle),
      // The mean over near and far partitions.
      .dram_latency = gpu.dram.latency + l2.far_latency * (l2.partitions - 1) / l2.partitions,
      .dram_mb_per_s = rate(gpu.dram_peak_bytes_per_second() * gpu.dram.efficiency / 1e6),
      .sm_read_bytes_per_cycle = rate(gpu.interconnect.sm_read_bytes_per_cycle),
      .sm_write_bytes_per_cycle = rate(gpu.interconnect.sm_write_bytes_per_cycle),
      .tma_latency = gpu.tma.latency,
      .tma_issue_cycles = gpu.tma.issue_cycles,
      .tma_bytes_per_cycle = rate(gpu.tma.bytes_per_cycle),
  };
}

}  // namespace warpwise::quco
