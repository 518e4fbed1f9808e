#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "exec/lane_kernels.h"
#include "exec/launch.h"
#include "spec/gpu.h"
#include "spec/occupancy.h"

namespace warpwise::exec {

class Monitor;

using LaneWords = std::array<uint32_t, kWarpSize>;

/// A launch made ready to run: all that its blocks share, and that stays the same while they run.
class Grid {
 public:
  /// Throws an Error if a block does not fit on an SM.
  Grid(const spec::Gpu& description, const Launch& source, const Environment& surroundings);

  const spec::Gpu& gpu;
  const Launch& launch;
  const Environment& environment;
  const lower::Program& program;
  const LaneKernels& kernels;

  const spec::Occupancy occupancy;
  const uint32_t warps_per_block;
  const uint32_t shared_bytes;  // For each block, as allocated: reserved part and rounding too.
  const uint32_t local_bytes;   // For each thread.
  const Dim3 cluster;           // Without clusters, each block is one.
  const uint64_t wave_blocks;   // How many the GPU holds at once.

  Monitor* monitor = nullptr;  // Only without a clock.

  /// Blocks are numbered cluster by cluster, and by rank within each.
  Dim3 block_index(uint64_t number) const;
  /// Where the addresses of a block's own shared memory begin.
  uint32_t shared_base(uint32_t rank) const {
    return program.maps_ranks ? rank << lower::kRankShift : 0;
  }

  /// threadIdx in one dimension, for each lane of a block's warp.
  const LaneWords& thread_index(uint32_t warp, unsigned dimension) const {
    return thread_indices_[warp][dimension];
  }
  /// Padded, since a vector load may reach past the last one.
  const std::vector<std::byte>& parameters() const { return parameters_; }
  std::byte* constants(uint32_t rank) const {
    return reinterpret_cast<std::byte*>(constants_.data()) + size_t{rank} * program.constant_bytes;
  }

  /// The room that a block needs for its registers and shared memory, and for its local memory.
  size_t state_bytes() const;
  size_t stack_bytes() const { return size_t{warps_per_block} * kWarpSize * local_bytes; }

 private:
  struct alignas(64) Row {
    LaneWords words;
  };

  Dim3 clusters() const;
  void fill_constants(uint32_t rank);
  uint64_t value_of(const lower::Constant& constant, uint32_t rank) const;

  std::vector<std::byte> parameters_;
  // Operands are mutable because most are registers. No operation writes a constant.
  mutable std::vector<Row> constants_;  // A set for each rank.
  std::vector<std::array<LaneWords, 3>> thread_indices_;
};

}  // namespace warpwise::exec
