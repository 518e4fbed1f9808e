#pragma once

#include "lower/ir.h"

namespace warpwise::lower {

/// Replaces a branch round a few operations, or between two such runs, with guards on them. Then
/// joins the blocks that always follow each other. The routine is laid out before and after.
void convert_branches(Routine& routine);

}  // namespace warpwise::lower
