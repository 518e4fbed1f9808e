#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Removes what machine code would not have: most moves, separate address multiplies, and results
/// that nothing reads. Parameters and immediates become operands.
void simplify(Routine& routine, InstrFactory& factory);

}  // namespace warpwise::lower
