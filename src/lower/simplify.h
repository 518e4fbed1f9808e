#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Removes what machine code would not have: most moves, separate multiplies and adds, and results
/// that nothing reads. Parameters and immediates become operands. Unless the code is for debugging,
/// it also runs the scalar passes of docs/lowering.md. The routine is laid out before and after.
void simplify(Routine& routine, InstrFactory& factory);

/// Removes only the copies and the unread results that another pass has left.
void tidy(Routine& routine);

}  // namespace warpwise::lower
