#pragma once

#include "lower/ir.h"

namespace warpwise::lower {

/// A 32-bit division begins with the divisor's reciprocal. This charges for that once where
/// divisions share a divisor, and not at all in a loop that never changes it.
void share_reciprocals(Routine& routine);

}  // namespace warpwise::lower
