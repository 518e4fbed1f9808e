#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Computes what depends only on literals, moves literal offsets into the displacements of
/// accesses, and makes an operand of each load from a fixed place in a .const variable.
/// It leaves moves and unread results behind.
void fold_constants(Routine& routine, InstrFactory& factory);

}  // namespace warpwise::lower
