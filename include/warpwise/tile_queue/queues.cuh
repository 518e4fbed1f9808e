// A kernel's first parameter, which divides its block into producers and consumers.

#pragma once

#include "consumer.cuh"
#include "producer.cuh"

namespace warpwise {

/// Use it by the names below, and declare the parameter `const __grid_constant__`.
template <bool kDealsTiles, int kWarps, class... Kinds>
struct BasicQueues {
  using Shape = detail::Shape<kDealsTiles, kWarps, Kinds...>;

  static constexpr int kConsumers = Shape::kConsumers;
  /// With the producers of the architecture being compiled. For __launch_bounds__.
  static constexpr int kThreads = kConsumers + detail::kProducerThreads;

  /// Every thread of the block calls it, once. Only the consumers return.
  WARPWISE_DEVICE_ Consumer<Shape> start() const {
    detail::Ring<kWarps>(plan.schedule).initialise();
    if (threadIdx.x >= kConsumers) {
      detail::Producer<Shape>(plan).run();
      asm volatile("exit;");
      __builtin_unreachable();
    }
    return Consumer<Shape>(plan);
  }

  detail::Plan<Shape> plan;
};

/// Whole jobs are dealt to the blocks, so a consumer can keep a job's sums in registers.
template <int kConsumerWarps, class... Kinds>
using JobQueues = BasicQueues<false, kConsumerWarps, Kinds...>;

/// Single tiles are dealt to the blocks.
template <int kConsumerWarps, class... Kinds>
using TileQueues = BasicQueues<true, kConsumerWarps, Kinds...>;

}  // namespace warpwise
