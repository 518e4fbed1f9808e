#pragma once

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

constexpr std::array<MemoryCounter, 6> kMemoryCounters = {{
    {"global_requests", &exec::Counts::global_requests},
    {"global_sectors", &exec::Counts::global_sectors},
    {"shared_requests", &exec::Counts::shared_requests},
    {"shared_bank_conflicts", &exec::Counts::shared_bank_conflicts},
    {"local_requests", &exec::Counts::local_requests},
    {"constant_requests", &exec::Counts::constant_requests},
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

}  // namespace warpwise::report
