#pragma once

#include "sampling/estimate.h"

namespace warpwise::sampling {

/// How the grid's blocks differ from the timed ones.
struct Unevenness {
  /// The GPU's cycles for the grid, over the model's for its load of timed blocks.
  double factor = 1;
  /// The standard error of a mean of so many blocks' work, as a share of it, up to a half. 0 if
  /// they are alike.
  double sampling_error = 0;
  /// Cycles to add, since the GPU's last SM gets its blocks later than the model's, or since some
  /// blocks are longer than any that was timed.
  double delay = 0;
};

/// `whole` has the sample's figures, scaled to the grid.
Unevenness unevenness_of(const Evidence& evidence, const Sample& sample, const Measurement& whole);

}  // namespace warpwise::sampling
