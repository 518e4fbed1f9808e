#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Within each block, reads a value from the first register that has it, and reaches addresses that
/// differ by a number from one register. The arithmetic that this makes needless is left unread.
void fold_offsets(Routine& routine, InstrFactory& factory);

}  // namespace warpwise::lower
