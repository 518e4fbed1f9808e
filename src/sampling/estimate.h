#pragma once

#include <span>

#include "sampling/block_log.h"
#include "sampling/l2_shadow.h"
#include "sampling/measurement.h"
#include "sampling/plan.h"

namespace warpwise::sampling {

/// A whole launch's figures. `error` is as in Record.
struct Estimate {
  Measurement whole;
  double error = 0;
};

/// All that is known once every block has run.
struct Evidence {
  const exec::Grid& grid;
  const OpCounts& counts;  // Of all blocks.
  const L2Shadow& shadow;
};

struct Sample {
  const Plan& plan;
  const Measurement& measured;
  const TimedBlocks& timed;
  std::span<const double> loads;
  std::span<BlockWork> works;  // Of the grid's blocks, or empty. The timed ones' get filled in.
};

Estimate estimate_from_sample(const Evidence& evidence, const Sample& sample);

/// For a launch that was not timed, and did other work than the one that was.
Estimate estimate_from_other(const Evidence& evidence, const Estimate& other);

}  // namespace warpwise::sampling
