#pragma once

#include "lower/control_flow.h"
#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Charges the MOV, LDC and ULDC that bring a constant into a register where the machine's
/// instruction cannot name it.
void charge_constant_fetches(Routine& routine, const ControlFlow& flow,
                             const InstrFactory& factory);

}  // namespace warpwise::lower
