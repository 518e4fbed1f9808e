#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "spec/gpu.h"

namespace warpwise::sampling {

/// The least work that is worth timing, in operations. A launch of a few times this is small.
constexpr double kLeastSample = 12'000;
constexpr double kSmallLaunch = 3 * kLeastSample;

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

/// `operations` is a guess at the whole launch's. Gives nothing if a sample would save too little.
std::optional<Plan> plan_sample(const spec::Gpu& gpu, uint64_t blocks, uint32_t blocks_per_sm,
                                double operations);

spec::Gpu scale_model(const spec::Gpu& gpu, const Plan& plan);

}  // namespace warpwise::sampling
