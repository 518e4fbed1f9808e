#pragma once

#include "placer/profile.h"
#include "placer/space.h"

namespace warpwise::placer {

/// The baseline: fixed rules in the manner of Jang et al. (TPDS 2011). They take each array's
/// pattern, size and coalescing, and know nothing of caches, costs or the other arrays.
Placement place_by_rules(const passes::KernelArrays& kernel, const Profile& profile,
                         const Space& space, const spec::MemorySystem& system);

}  // namespace warpwise::placer
