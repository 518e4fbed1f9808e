#pragma once

#include <span>
#include <string>
#include <string_view>

namespace warpwise::spec {

/// What follows the last dot of a key.
inline std::string_view last_part(std::string_view key) { return key.substr(key.rfind('.') + 1); }

/// The one of `names`, of which there are some, that was most likely meant.
std::string nearest(std::string_view typed, std::span<const std::string> names);

}  // namespace warpwise::spec
