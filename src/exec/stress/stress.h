#pragma once

#include <cstdint>
#include <memory>

#include "exec/perturbation.h"

namespace warpwise::exec::stress {

/// Stress mode for one launch: a seeded schedule, late stores and stale loads, all within the PTX
/// memory model.
std::unique_ptr<Perturbation> make_stress(uint64_t seed, uint64_t launch_number);

}  // namespace warpwise::exec::stress
