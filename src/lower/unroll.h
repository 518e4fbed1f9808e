#pragma once

#include "lower/instr_factory.h"
#include "ptx/ast.h"

namespace warpwise::lower {

bool forbids_unrolling(const ptx::Pragma& pragma);

/// Unrolls the counted loops of one block that ptxas would, and leaves the routine laid out. The
/// copies share their registers, and each still steps the counters.
void unroll_loops(Routine& routine, InstrFactory& factory);

}  // namespace warpwise::lower
