#pragma once

#include <vector>

#include "spec/setting.h"

namespace warpwise::spec {

/// Adds the keys that version 1 lacked to a complete description of that version. Their values turn
/// off what they describe, so the GPU stays the one that its author wrote down.
void migrate_from_version_1(std::vector<Setting>& settings);

}  // namespace warpwise::spec
