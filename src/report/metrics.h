#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "exec/launch_result.h"
#include "spec/gpu.h"

// Figures derived from counts, defined once for all reports.

namespace warpwise::report {

struct MemoryCounter {
  std::string_view name;
  uint64_t exec::Counts::*member;
};

constexpr std::array<MemoryCounter, 8> kMemoryCounters = {{
    {"global_requests", &exec::Counts::global_requests},
    {"global_sectors", &exec::Counts::global_sectors},
    {"shared_requests", &exec::Counts::shared_requests},
    {"shared_bank_conflicts", &exec::Counts::shared_bank_conflicts},
    {"local_requests", &exec::Counts::local_requests},
    {"constant_requests", &exec::Counts::constant_requests},
    {"remote_shared_requests", &exec::Counts::remote_shared_requests},
    {"remote_shared_bytes", &exec::Counts::remote_shared_bytes},
}};

/// 0 if there is no whole.
inline double ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// Warp instructions per cycle and SM, idle SMs included.
inline double ipc(const exec::Counts& counts, const exec::Timing& timing, const spec::Gpu& gpu) {
  return ratio(counts.warp_instructions, timing.cycles * gpu.sm.count);
}

/// Whether --max-waves left some of the launch's blocks out.
inline bool extrapolated(const exec::LaunchResult& result) {
  return result.timing && result.timing->sampled_blocks != 0;
}

inline uint64_t dram_bytes(const exec::Timing& timing) {
  return timing.dram_read_bytes + timing.dram_write_bytes;
}

inline std::string_view unit_name(size_t unit) {
  if (unit < spec::kPipeCount) return spec::kPipeNames[unit];
  return unit == exec::kIssueSlot ? "issue" : "instruction_cache";
}

/// The last operation on a unit may outlast its warp, and so the active cycles.
inline double idle_share(const exec::Timing& timing, size_t unit) {
  return std::max(0.0, 1 - ratio(timing.units[unit].busy_cycles, timing.subcore_cycles));
}

/// The share of the tensor cores' peak rate that was used, on SMs that held a block.
inline double tensor_utilisation(const exec::Timing& timing) {
  return 1 - idle_share(timing, static_cast<size_t>(spec::Pipe::kTensor));
}

/// Waiting for the issue slot is left out: it only says that there were warps to spare.
inline double conflict_cycles_per_instruction(const exec::Counts& counts,
                                              const exec::Timing& timing) {
  uint64_t cycles = 0;
  for (size_t unit = 0; unit < exec::kUnitCount; ++unit) {
    if (unit != exec::kIssueSlot) cycles += timing.units[unit].conflict_cycles;
  }
  return ratio(cycles, counts.warp_instructions);
}

}  // namespace warpwise::report
