#pragma once

#include "lower/ir.h"

namespace warpwise::lower {

/// Gives the two registers of a move one name if they are never live at once, and drops the move.
/// Most such moves stand for the phi nodes that NVVM had.
void coalesce_moves(Routine& routine);

}  // namespace warpwise::lower
