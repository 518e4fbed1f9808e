#pragma once

#include <string_view>

#include "exec/launch.h"
#include "spec/gpu.h"

namespace warpwise::sampling {

/// Why some of the launch's blocks cannot stand for all of them. Empty if they can.
std::string_view obstacle_to_sampling(const spec::Gpu& gpu, const exec::Launch& launch);

}  // namespace warpwise::sampling
