#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/gpu.h"

namespace warpwise::spec {

/// Loads a built-in description by name, or a file, then applies "key=value" overrides in order.
/// Throws an Error that names the key, its place and what is allowed.
Gpu load_gpu(std::string_view name_or_path, const std::vector<std::string>& overrides = {});

}  // namespace warpwise::spec
