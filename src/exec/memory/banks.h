#pragma once

#include "exec/lane_kernels.h"

namespace warpwise::exec {

/// How many passes shared memory's 32 banks of 4 bytes need for one access.
struct Wavefronts {
  unsigned actual = 0;
  unsigned least = 0;  // With no conflict.
};

/// Lanes that read or write the same word share a pass, unless the access is atomic.
Wavefronts count_wavefronts(const Addresses& addresses, bool atomic, const LaneKernels& kernels);

}  // namespace warpwise::exec
