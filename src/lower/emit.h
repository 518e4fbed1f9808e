#pragma once

#include <vector>

#include "lower/allocate.h"
#include "lower/kernel_context.h"

namespace warpwise::lower {

/// A laid-out routine whose slots start at `base`, above those of every routine that calls it.
struct PlacedRoutine {
  Routine routine;
  Allocation allocation;
  PerClass base{};
};

/// Writes the operations, constants and tables of the context's program, whose register layout is
/// set. The routines are in the order of the call graph.
void emit_program(KernelContext& context, const std::vector<PlacedRoutine>& routines);

}  // namespace warpwise::lower
