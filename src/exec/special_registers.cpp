#include "exec/special_registers.h"

namespace warpwise::exec {
namespace {

template <typename Rule>
constexpr LaneWords for_each_lane(Rule rule) {
  LaneWords words{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) words[lane] = rule(lane);
  return words;
}

constexpr LaneWords kLaneNumbers = for_each_lane([](unsigned lane) { return lane; });

/// In the order of Special, from kLanesEqual.
constexpr std::array kLaneMasks = {
    for_each_lane([](unsigned lane) { return lane_bit(lane); }),
    for_each_lane([](unsigned lane) { return lane_bit(lane) - 1; }),
    for_each_lane([](unsigned lane) { return 2 * lane_bit(lane) - 1; }),
    for_each_lane([](unsigned lane) { return ~(2 * lane_bit(lane) - 1); }),
    for_each_lane([](unsigned lane) { return ~(lane_bit(lane) - 1); }),
};

}  // namespace

void read_special(lower::Special special, LaneMask lanes, const Warp& warp, const Grid& grid,
                  uint32_t* to) {
  using lower::Special;
  const Block& block = *warp.block;
  const auto number = static_cast<uint32_t>(special);
  const auto copy = [&](const LaneWords& from) { grid.kernels.copy_words(from.data(), lanes, to); };
  const auto broadcast = [&](uint32_t value) { grid.kernels.fill_words(value, lanes, to); };
  switch (special) {
    case Special::kThreadX:
    case Special::kThreadY:
    case Special::kThreadZ: return copy(grid.thread_index(warp.index, number));
    case Special::kBlockX: return broadcast(block.index.x);
    case Special::kBlockY: return broadcast(block.index.y);
    case Special::kBlockZ: return broadcast(block.index.z);
    case Special::kClusterX: return broadcast(block.index.x / grid.cluster.x);
    case Special::kClusterY: return broadcast(block.index.y / grid.cluster.y);
    case Special::kClusterZ: return broadcast(block.index.z / grid.cluster.z);
    case Special::kLane: return copy(kLaneNumbers);
    case Special::kWarp: return broadcast(block.seat.first_warp + warp.index);
    case Special::kSm: return broadcast(block.seat.sm);
    case Special::kActiveLanes: return broadcast(lanes);
    default: return copy(kLaneMasks[number - static_cast<uint32_t>(Special::kLanesEqual)]);
  }
}

}  // namespace warpwise::exec
