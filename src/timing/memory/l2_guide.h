#pragma once

#include "timing/memory/slice_group.h"

namespace warpwise::timing {

/// Stands between the SMs and an L2 that does not see all that the program does. See src/sampling.
class L2Guide {
 public:
  virtual ~L2Guide() = default;

  /// In place of `slices.serve`. All requests come on one host thread, in order.
  virtual void serve(Request& request, SliceGroup& slices, L2Counts& counts) = 0;
};

}  // namespace warpwise::timing
