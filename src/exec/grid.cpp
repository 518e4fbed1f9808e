#include "exec/grid.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "spec/clusters.h"

namespace warpwise::exec {
namespace {

constexpr uint64_t kMaxLocalBytes = uint64_t{512} << 10;

/// Our frames can be several times as large as ptxas's, which inlines and packs more. A recursion
/// that fits on a GPU must fit here.
constexpr uint64_t kStackAllowance = 8;

uint32_t local_bytes_of(const Launch& launch) {
  const uint64_t dynamic = launch.program->recursive ? launch.stack_bytes * kStackAllowance : 0;
  return static_cast<uint32_t>(
      round_up(std::min(launch.program->local_bytes + dynamic, kMaxLocalBytes), 16));
}

uint32_t dimension_of(const Dim3& size, uint64_t dimension) {
  return std::array{size.x, size.y, size.z}[dimension];
}

}  // namespace

Grid::Grid(const spec::Gpu& description, const Launch& source, const Environment& surroundings)
    : gpu(description),
      launch(source),
      environment(surroundings),
      program(*source.program),
      kernels(lane_kernels(program.target)),
      occupancy(
          spec::occupancy(gpu, {static_cast<uint32_t>(source.block.count()), source.registers,
                                uint64_t{program.static_shared_bytes} + source.dynamic_shared_bytes,
                                source.carveout_percent})),
      warps_per_block(static_cast<uint32_t>(divide_up(source.block.count(), kWarpSize))),
      shared_bytes(std::max(static_cast<uint32_t>(occupancy.shared_bytes_per_block),
                            program.dynamic_shared_offset + source.dynamic_shared_bytes)),
      local_bytes(local_bytes_of(source)),
      cluster(source.cluster.value_or(Dim3{})),
      wave_blocks(spec::resident_blocks(gpu, occupancy.blocks_per_sm, source.cluster_blocks())),
      parameters_(source.parameters),
      constants_(program.constant_bytes / sizeof(Row) * cluster.count()),
      thread_indices_(warps_per_block) {
  if (occupancy.blocks_per_sm == 0) {
    fail("a block of {} does not fit on an SM: too few {}", program.name, occupancy.limiter);
  }
  if (wave_blocks == 0) {
    fail("a cluster of {} blocks of {} does not fit in a GPC", cluster.count(), program.name);
  }
  parameters_.resize(round_up(program.parameter_bytes, 16));
  uint32_t thread = 0;
  for (uint32_t z = 0; z < launch.block.z; ++z) {
    for (uint32_t y = 0; y < launch.block.y; ++y) {
      for (uint32_t x = 0; x < launch.block.x; ++x, ++thread) {
        std::array<LaneWords, 3>& indices = thread_indices_[thread / kWarpSize];
        indices[0][thread % kWarpSize] = x;
        indices[1][thread % kWarpSize] = y;
        indices[2][thread % kWarpSize] = z;
      }
    }
  }
  for (uint32_t rank = 0; rank < cluster.count(); ++rank) fill_constants(rank);
}

Dim3 Grid::clusters() const {
  return {launch.grid.x / cluster.x, launch.grid.y / cluster.y, launch.grid.z / cluster.z};
}

Dim3 Grid::block_index(uint64_t number) const {
  if (!launch.cluster) return launch.grid.at(number);
  const Dim3 outer = clusters().at(number / cluster.count());
  const Dim3 inner = cluster.at(number % cluster.count());
  return {outer.x * cluster.x + inner.x, outer.y * cluster.y + inner.y,
          outer.z * cluster.z + inner.z};
}

void Grid::fill_constants(uint32_t rank) {
  for (const auto& [constant, offset] : program.constants) {
    const uint64_t value = value_of(constant, rank);
    std::byte* const lanes = constants(rank) + offset;
    if (constant.register_class == alu::RegisterClass::kWide) {
      std::fill_n(reinterpret_cast<uint64_t*>(lanes), kWarpSize, value);
    } else {
      std::fill_n(reinterpret_cast<uint32_t*>(lanes), kWarpSize, static_cast<uint32_t>(value));
    }
  }
}

uint64_t Grid::value_of(const lower::Constant& constant, uint32_t rank) const {
  using Source = lower::Constant::Source;
  switch (constant.source) {
    case Source::kLiteral: return constant.value;
    case Source::kBlockSize: return dimension_of(launch.block, constant.value);
    case Source::kGridSize: return dimension_of(launch.grid, constant.value);
    case Source::kClusterSize:
      return constant.value < 3 ? dimension_of(cluster, constant.value) : cluster.count();
    case Source::kClusterCount: return dimension_of(clusters(), constant.value);
    case Source::kPlaceInCluster:
      return constant.value < 3 ? dimension_of(cluster.at(rank), constant.value) : rank;
    case Source::kHasClusters: return launch.cluster ? kAllLanes : 0;
    case Source::kSharedAddress: return constant.value + shared_base(rank);
    case Source::kDynamicShared: return launch.dynamic_shared_bytes;
    case Source::kAllocatedShared: return occupancy.shared_bytes_per_block - constant.value;
    case Source::kGridId: return launch.id;
    case Source::kSmCount: return gpu.sm.count;
    case Source::kWarpsPerSm: return gpu.sm.max_warps;
    case Source::kWorkspace: return launch.workspace >> constant.value;
    case Source::kConstantSpace: return environment.memory.base();
    case Source::kConstantMemory:
    case Source::kParameter: break;
  }
  const std::byte* const space = constant.source == Source::kParameter
                                     ? parameters_.data()
                                     : host_pointer(environment.memory.base());
  uint64_t bits = 0;
  std::memcpy(&bits, space + constant.value, constant.size);
  const unsigned spare = 64 - 8 * unsigned{constant.size};
  return constant.sign_extend ? static_cast<uint64_t>(static_cast<int64_t>(bits << spare) >> spare)
                              : bits;
}

size_t Grid::state_bytes() const {
  return size_t{warps_per_block} * program.register_layout.bytes() + round_up(shared_bytes, 128);
}

}  // namespace warpwise::exec
