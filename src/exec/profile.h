#pragma once

#include <span>

#include "exec/context.h"
#include "exec/stop.h"

namespace warpwise::exec {

/// Adds up what the host threads counted, for the launch and for each source line. `stalls` has an
/// entry for each operation, or none.
LaunchResult summarise(const Grid& grid, const Stop& stop, std::span<Context* const> contexts,
                       std::span<const StallCycles> stalls = {});

}  // namespace warpwise::exec
