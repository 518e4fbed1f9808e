#pragma once

#include "lower/instr_factory.h"

namespace warpwise::lower {

/// Merges an integer multiply or shift with the add that reads it, and a negated predicate with
/// the guard or select that reads it. It leaves unread results behind.
void fuse_operations(Routine& routine, InstrFactory& factory);

}  // namespace warpwise::lower
