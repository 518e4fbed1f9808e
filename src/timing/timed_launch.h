#pragma once

#include <vector>

#include "exec/context.h"
#include "exec/profile.h"
#include "timing/cycle.h"
#include "timing/op_timing.h"
#include "timing/scheduler.h"

namespace warpwise::timing {

/// What the SMs share while they run one launch.
struct TimedLaunch {
  const exec::Grid& grid;
  std::vector<OpTiming> timings;
  SchedulerFactory make_scheduler;
  Cycle start;
};

/// What one host thread counts. Any thread may run any SM, since only the sums are reported.
struct alignas(64) Worker {
  Worker(const exec::Grid& grid, const exec::SpinWatch& watch)
      : context(grid, watch), stalls(grid.program.ops.size()) {}

  exec::Context context;
  std::vector<exec::StallCycles> stalls;  // Before each operation.
  uint64_t operations = 0;
};

}  // namespace warpwise::timing
