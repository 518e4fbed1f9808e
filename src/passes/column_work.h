#pragma once

#include <optional>

#include "ptx/ast.h"
#include "warpwise/quco/interface.h"

namespace warpwise::passes {

/// What a block of a kernel with tile queues does for each column, from the loop that its consumers
/// run over a tile: of those with a `columns` marker, the one that covers most in a trip. Nothing
/// if there is no such loop.
///
/// It is an estimate. A branch inside counts as taken half the time, and a loop inside whose trips
/// are not constant as having eight.
std::optional<quco::Work> work_per_column(const ptx::Module& module, const ptx::Function& kernel);

}  // namespace warpwise::passes
