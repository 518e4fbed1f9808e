#pragma once

#include <cstdint>
#include <vector>

#include "spec/setting.h"

namespace warpwise::spec {

/// Adds the keys that later versions brought to a complete description of `version`. Their values
/// leave the GPU the one that its author wrote down: whatever ran on it takes as long as before.
/// The memory tables of version 4 need none: every description starts with those.
void migrate(int64_t version, std::vector<Setting>& settings);

}  // namespace warpwise::spec
