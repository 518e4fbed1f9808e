#pragma once

#include <array>
#include <span>

#include "exec/context.h"
#include "exec/stop.h"

namespace warpwise::exec {

using StallCycles = std::array<uint64_t, kStallCount>;

/// Adds up what the host threads counted, for the launch and for each source line. `stalls` has an
/// entry for each operation, or none.
LaunchResult summarise(const Grid& grid, const Stop& stop, std::span<Context* const> contexts,
                       std::span<const StallCycles> stalls = {});

void add_stalls(StallCycles& total, const StallCycles& more);

}  // namespace warpwise::exec
