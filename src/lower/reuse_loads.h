#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Turns a load into a copy if its block has just loaded or stored the same word, in shared, local
/// or read-only memory.
void reuse_loads(Routine& routine, InstrFactory& factory);

}  // namespace warpwise::lower
