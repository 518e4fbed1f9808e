#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Charges once for the pairs of instructions that one machine operation does, such as two adds in
/// IADD3. It changes only costs: the instruction that is absorbed still runs, and takes no slot.
void charge_pairs_once(Routine& routine, const InstrFactory& factory);

}  // namespace warpwise::lower
