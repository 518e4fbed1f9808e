#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Looks for a more frugal order for each block that needs more than `registers` as it is written.
///
/// An unrolled stencil loads each word once, and uses it for outputs that are far apart in the PTX.
/// ptxas skews the outputs' sums against each other, so that each word is used up at once.
void reduce_pressure(Routine& routine, const InstrFactory& factory, int registers);

}  // namespace warpwise::lower
