#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Turns each computation of a value that a register already holds into a move from that register.
void number_values(Routine& routine, InstrFactory& factory);

}  // namespace warpwise::lower
