#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Machine registers have 32 bits. This stops charging for the upper half of a 64-bit value where
/// it is known or unread, and for extending a narrow value that its load has extended.
void charge_needed_words(Routine& routine, const InstrFactory& factory);

}  // namespace warpwise::lower
