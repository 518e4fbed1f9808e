#pragma once

#include "lower/ir.h"

namespace warpwise::lower {

/// Gives each value that stays in its block a register of its own, so that only the flow of data
/// orders the block's instructions.
void rename_values(Routine& routine);

}  // namespace warpwise::lower
