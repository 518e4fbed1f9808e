#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/gpu.h"

namespace warpwise::spec {

/// Loads a built-in description by name, or a file, then applies "key=value" overrides in order.
/// Throws an Error that names the key, its place and what is allowed.
Gpu load_gpu(std::string_view name_or_path, const std::vector<std::string>& overrides = {});

/// Reads the text of a description. `origin` names it in messages, and a relative path in `extends`
/// starts from its folder.
Gpu parse_gpu(std::string_view text, const std::string& origin);

/// Every key, with no comments and no `extends`. parse_gpu() gives back the same values exactly.
std::string to_toml(const Gpu& gpu);

/// The names of the built-in descriptions, sorted.
std::vector<std::string> builtin_gpus();

/// A built-in description as written, with its comments; nothing if `name`, in any case, is not
/// one.
std::optional<std::string_view> builtin_text(std::string_view name);

/// The [cache.NAME] and [memory.NAME] tables that every description starts with, as written.
std::string_view standard_memory_text();

}  // namespace warpwise::spec
