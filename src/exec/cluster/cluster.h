#pragma once

#include <array>
#include <cstdint>

#include "spec/gpu.h"

namespace warpwise::exec {

struct Block;

/// Bit i stands for the block of rank i in a cluster.
using RankMask = uint32_t;

/// What the blocks of a cluster share. One host thread at a time runs them all.
struct Cluster {
  /// With a clock, the timing model tells each block when a phase of the barrier has ended.
  Cluster(uint32_t size, bool has_clock) : live((RankMask{1} << size) - 1), timed(has_clock) {}

  /// Null once it has exited.
  std::array<Block*, spec::kMaxClusterBlocks> blocks{};
  RankMask live;
  RankMask arrived = 0;  // With all their threads.
  RankMask untold = 0;   // That the phase has ended.
  const bool timed;

  // For the timing model.
  std::array<uint32_t, spec::kMaxClusterBlocks> sms{};
  RankMask unposted = 0;  // Those of `untold` to which it has yet to send the news.
  uint64_t last_arrival = 0;
};

}  // namespace warpwise::exec
