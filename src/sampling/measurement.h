#pragma once

#include <cstdint>

#include "exec/grid.h"
#include "sampling/block_log.h"
#include "timing/activity.h"
#include "timing/engine.h"

namespace warpwise::sampling {

/// What was timed of a launch, or what is estimated for all of it.
struct Measurement {
  exec::Timing timing;
  timing::OpProfiles profiles;
  /// For how many cycles that work would keep each resource of the whole GPU busy.
  timing::Utilisation busy{};

  OpCounts counts() const;
};

/// The engine had these parts of the GPU's SMs, and of all that they share.
Measurement measurement_of(const timing::Engine::Ended& ended, double sm_part = 1,
                           double shared_part = 1);

/// The cycles that warps would spend on `counts`, over those that they spent on the measured work.
double effort_ratio(const Measurement& measured, const OpCounts& counts);

/// Makes the figures those of other work, done in so many cycles.
Measurement restate(const Measurement& measured, const OpCounts& counts, double cycles);

timing::Utilisation utilisation_of(const Measurement& measured);

/// Adds up a launch's counts and stalls, as its run would have done alone.
exec::LaunchResult summarise(const exec::Grid& grid, const timing::OpProfiles& profiles);

/// 1 if there is no whole.
inline double factor_of(double part, double whole) { return whole == 0 ? 1 : part / whole; }
inline double real(uint64_t count) { return static_cast<double>(count); }

}  // namespace warpwise::sampling
