#pragma once

#include <cstdint>
#include <span>

#include "sampling/block_log.h"

namespace warpwise::sampling {

/// A GPU in a few figures. Times are cycles, and rates are for each operation.
struct Sketch {
  uint32_t sms = 0;
  uint64_t seats = 0;
  double block_interval = 0;
  double block_latency = 0;
  double latency = 0;        // Of a warp that has its SM to itself.
  double usual_length = 0;   // Of a block's longest warp, in operations.
  double later_latency = 0;  // Of that warp's operations beyond so many.
  double sm_time = 0;        // Of the busiest unit of an SM.
  double shared_time = 0;    // Of the busiest unit that all SMs share.
};

/// How long the sketch takes for `count` blocks, to which `blocks` are stretched. It is far too
/// rough to give a launch's cycles, but tells how much longer one set of blocks takes than another:
/// through more work, a heavy tail or an unlucky SM.
double rough_cycles(const Sketch& sketch, std::span<const BlockWork> blocks, uint64_t count);

}  // namespace warpwise::sampling
