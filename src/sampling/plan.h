#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "spec/gpu.h"

namespace warpwise::sampling {

/// The cost of timing is counted in operations, and a line that goes to L2 is worth so many.
constexpr double kCostOfLine = 3;
/// The least that is worth timing. A launch of a few times this is small.
constexpr double kLeastSample = 8'000;
constexpr double kSmallLaunch = 4 * kLeastSample;

/// A scale model of the GPU, and the blocks that it runs.
struct Plan {
  uint32_t sms = 0;
  uint64_t seats = 0;  // How many blocks it holds at once.
  /// So many blocks would give the model the load that the grid gives the GPU.
  uint64_t load = 0;
  double scale = 0;  // That over the grid's blocks. It is the model's part of each shared resource.
  /// Those that it runs: fewer than `load` by whole waves. They are sorted, and evenly spread.
  std::vector<uint64_t> blocks;
};

/// `cost` is that of timing the whole launch. Gives nothing if a sample would save too little.
std::optional<Plan> plan_sample(const spec::Gpu& gpu, uint64_t blocks, uint32_t blocks_per_sm,
                                double cost);

spec::Gpu scale_model(const spec::Gpu& gpu, const Plan& plan);

}  // namespace warpwise::sampling
