#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Charges what machine code has and PTX lacks: a kernel's prologue, convergence barriers and the
/// fetching of constants. Then shares the integer work between the pipes. It changes only costs.
void charge_overheads(Routine& routine, const InstrFactory& factory, bool is_kernel);

}  // namespace warpwise::lower
