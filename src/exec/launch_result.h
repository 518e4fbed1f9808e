#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bits.h"
#include "spec/pipe.h"

namespace warpwise::exec {

/// Why a warp did not issue in a cycle. The names are Nsight Compute's.
enum class Stall : uint8_t {
  kLongScoreboard,    // Waiting for global or local memory.
  kShortScoreboard,   // For shared or constant memory, a shuffle or the special-function unit.
  kWait,              // For an arithmetic result.
  kBarrier,           // For the other warps of the block.
  kMembar,            // For a fence.
  kMathPipeThrottle,  // Its arithmetic pipeline was busy.
  kMioThrottle,       // The queue for shared memory was full.
  kLgThrottle,        // The queue for global and local memory was full.
  kBranchResolving,
  kNoInstruction,  // For the instruction caches.
  kSleeping,
  kDrain,        // It has exited, and results that it asked for are still on their way.
  kGmma,         // For wgmma: its results, or the other warps of the warpgroup.
  kNotSelected,  // It was ready, and the scheduler chose another.
};

constexpr size_t kStallCount = 14;
constexpr std::array<std::string_view, kStallCount> kStallNames = {"long_scoreboard",
                                                                   "short_scoreboard",
                                                                   "wait",
                                                                   "barrier",
                                                                   "membar",
                                                                   "math_pipe_throttle",
                                                                   "mio_throttle",
                                                                   "lg_throttle",
                                                                   "branch_resolving",
                                                                   "no_instruction",
                                                                   "sleeping",
                                                                   "drain",
                                                                   "gmma",
                                                                   "not_selected"};

/// Warp cycles for each reason.
using StallCycles = std::array<uint64_t, kStallCount>;

inline void add_stalls(StallCycles& total, const StallCycles& more) {
  for (size_t stall = 0; stall < kStallCount; ++stall) total[stall] += more[stall];
}

/// Counts that need no clock, for a launch or for one source line.
struct Counts {
  uint64_t warp_instructions = 0;
  uint64_t thread_instructions = 0;
  uint64_t global_requests = 0;
  uint64_t global_sectors = 0;
  uint64_t shared_requests = 0;
  uint64_t shared_bank_conflicts = 0;
  uint64_t local_requests = 0;
  uint64_t constant_requests = 0;
  uint64_t remote_shared_requests = 0;  // To other blocks of the cluster.
  uint64_t remote_shared_bytes = 0;
  uint64_t tensor_instructions = 0;
  uint64_t tensor_operations = 0;  // Two for each multiply-add.
  // The part of the first two that a pass added to steer the warp.
  uint64_t steering_warp_instructions = 0;
  uint64_t steering_thread_instructions = 0;

  /// The share of a warp's lanes that were active, from 0 to 1. Steering is left out: it runs at
  /// full width, and would flatter the figure.
  double simt_efficiency() const {
    const uint64_t issued = warp_instructions - steering_warp_instructions;
    if (issued == 0) return 0;
    return static_cast<double>(thread_instructions - steering_thread_instructions) /
           (static_cast<double>(issued) * kWarpSize);
  }

  Counts& operator+=(const Counts& more) {
    warp_instructions += more.warp_instructions;
    thread_instructions += more.thread_instructions;
    global_requests += more.global_requests;
    global_sectors += more.global_sectors;
    shared_requests += more.shared_requests;
    shared_bank_conflicts += more.shared_bank_conflicts;
    local_requests += more.local_requests;
    constant_requests += more.constant_requests;
    remote_shared_requests += more.remote_shared_requests;
    remote_shared_bytes += more.remote_shared_bytes;
    tensor_instructions += more.tensor_instructions;
    tensor_operations += more.tensor_operations;
    steering_warp_instructions += more.steering_warp_instructions;
    steering_thread_instructions += more.steering_thread_instructions;
    return *this;
  }
  bool operator==(const Counts&) const = default;
};

struct LineProfile {
  std::string file;  // As the PTX names it.
  uint32_t line = 0;
  Counts counts;
  StallCycles stalls{};  // Spent waiting to issue this line.

  bool operator==(const LineProfile&) const = default;
};

struct PtxLineProfile {
  uint64_t warp_instructions = 0;
  uint64_t thread_instructions = 0;
  uint64_t stall_cycles = 0;  // For all reasons.

  bool operator==(const PtxLineProfile&) const = default;
};

/// Warp Progression Similarity, from 0 to 1. See docs/wps.md.
struct Progression {
  double wps = 1;
  uint64_t samples = 0;
  // An entry is empty if it has no sample. Both end with their last sample.
  std::vector<std::optional<float>> by_sm;
  std::vector<std::optional<float>> over_time;
  uint64_t span_cycles = 0;

  bool operator==(const Progression&) const = default;
};

/// The units that warps compete for are each spec::Pipe, then these.
constexpr size_t kIssueSlot = spec::kPipeCount;
constexpr size_t kInstructionCache = spec::kPipeCount + 1;
constexpr size_t kUnitCount = spec::kPipeCount + 2;

struct UnitUse {
  uint64_t conflicts = 0;  // Issues that had their operands, and waited for it.
  uint64_t conflict_cycles = 0;
  uint64_t busy_cycles = 0;  // Of all sub-cores.

  bool operator==(const UnitUse&) const = default;
};

struct Timing {
  uint64_t cycles = 0;
  double achieved_occupancy = 0;
  StallCycles stalls{};
  uint64_t l1_sectors = 0;
  uint64_t l1_hits = 0;
  uint64_t l2_sectors = 0;
  uint64_t l2_hits = 0;
  uint64_t dram_read_bytes = 0;
  uint64_t dram_write_bytes = 0;
  /// If not 0, only this many blocks ran, and every figure of the launch is extrapolated from them.
  uint64_t sampled_blocks = 0;
  Progression progression{};
  std::array<UnitUse, kUnitCount> units{};
  uint64_t subcore_cycles = 0;  // Of all sub-cores, while their SM holds a block of the launch.
  std::map<std::string, uint64_t> counters{};  // Those that plug-ins publish.

  bool operator==(const Timing&) const = default;
};

enum class Outcome : uint8_t {
  kCompleted,
  // Faults, which a GPU reports to the program as sticky errors.
  kIllegalAddress,
  kMisalignedAddress,
  kIllegalInstruction,
  kInvalidPc,
  kStackOverflow,
  kTrap,
  kAssertion,
  kAborted,  // Another launch that ran at the same time stopped the GPU.
  // The simulation cannot go on.
  kUnsupported,
  kDeadlock,
  kCycleLimit,
  kPluginFailure,
};

struct LaunchResult {
  Outcome outcome = Outcome::kCompleted;
  std::string message;  // Unless completed: what happened, to which thread, at which line.
  std::string file;     // Where it happened, if there is one place and it is known.
  uint32_t line = 0;
  Counts counts;
  std::optional<Timing> timing;
  std::vector<LineProfile> lines;  // By file, then line. Empty without line information.
  std::map<uint32_t, PtxLineProfile> ptx_lines;  // Empty unless the Environment asks for it.

  bool operator==(const LaunchResult&) const = default;
};

}  // namespace warpwise::exec
