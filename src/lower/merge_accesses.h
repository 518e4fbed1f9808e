#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Joins a block's neighbouring accesses to shared or local memory into 8 and 16 bytes, where their
/// alignment can be proved. Drops the halves of such vectors that nothing reads.
void merge_accesses(Routine& routine, InstrFactory& factory);

}  // namespace warpwise::lower
