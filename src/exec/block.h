#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "alu/registers.h"
#include "exec/cluster/cluster.h"
#include "exec/grid.h"
#include "exec/paths.h"

namespace warpwise::exec {

struct Block;

/// Bit i stands for warp i of a block.
using WarpMask = uint32_t;

/// What SpinWatch knows of a warp.
struct SpinRecord {
  uint64_t mark = 0;  // The hash of an earlier state.
  uint32_t loops = 0;
  uint32_t loop_op = 0;
  bool repeats = false;
  bool moved_on = false;                    // It has passed a barrier, or exited.
  std::optional<uint32_t> failed_mbarrier;  // The address, if its last wait for one failed.
};

struct Warp {
  Paths paths;
  alu::Registers registers;
  Block* block = nullptr;
  uint32_t index = 0;  // In its block.
  /// Interleaved as on a GPU: a row of 32 words for each word of a thread's local memory.
  std::byte* local = nullptr;
  SpinRecord spin;

  LaneMask suspended = 0;         // In mbarrier.try_wait.
  LaneMask woken = 0;             // Those of them, or at the cluster's barrier, that may go on.
  uint64_t awaited = 0;           // A filter of the mbarriers that they wait for.
  uint32_t copies_in_flight = 0;  // Only with a clock.
  uint32_t owned_registers = 0;   // For each thread, as setmaxnreg sees them.
  LaneMask cluster_arrived = 0;   // In the current phase of the cluster's barrier.
  LaneMask cluster_passed = 0;    // Their phase has ended, and they have yet to wait for it.
  LaneMask cluster_waiting = 0;
  bool traced = false;  // The grid's monitor wants to see its arithmetic.

  WarpMask bit() const { return WarpMask{1} << index; }
};

inline WarpMask warpgroup_of(const Warp& warp) {
  return ((WarpMask{1} << lower::kWarpgroupWarps) - 1)
         << (warp.index - warp.index % lower::kWarpgroupWarps);
}

struct NamedBarrier {
  WarpMask waiting = 0;
  uint32_t arrived = 0;   // In threads; a warp always counts as 32.
  uint32_t expected = 0;  // 0 for the whole block.
  uint32_t votes = 0;
  uint32_t voters = 0;
};

/// Where a block runs.
struct Seat {
  uint32_t sm = 0;
  uint32_t first_warp = 0;     // Its warps have the SM's slots from this one on.
  std::byte* state = nullptr;  // Grid::state_bytes
  std::byte* stack = nullptr;  // Grid::stack_bytes
};

/// A resident thread block. Its warps point at it, so it must not move while they run.
struct Block {
  static constexpr unsigned kBarriers = 16;

  /// Begins block `number` of the grid. A block can be started again and again.
  void start(const Grid& grid, uint64_t number, const Seat& place,
             std::shared_ptr<Cluster> with = nullptr);

  bool finished() const { return live == 0; }

  Dim3 index;
  Seat seat;
  std::byte* shared = nullptr;
  uint32_t shared_base = 0;  // The shared address of its first byte.
  uint32_t rank = 0;
  std::shared_ptr<Cluster> cluster;  // Null if neither the launch nor the program needs one.
  std::vector<Warp> warps;
  WarpMask live = 0;
  WarpMask runnable = 0;
  WarpMask released = 0;   // From a barrier, since whoever runs the block last cleared this.
  WarpMask suspended = 0;  // With such lanes, like the next.
  WarpMask woken = 0;
  WarpMask resizing = 0;     // In setmaxnreg.
  WarpMask multiplying = 0;  // In wgmma, until the rest of their warpgroup comes.
  uint32_t spare_registers = 0;
  std::array<NamedBarrier, kBarriers> barriers;
};

}  // namespace warpwise::exec
