#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace warpwise::spec {

/// The ways in which a kernel's code can read an array.
enum class Route : uint8_t {
  kGlobal,    // ld.global
  kReadOnly,  // ld.global.nc
  kBypass,    // ld.global.cg
  kConstant,  // ld.const, from a copy that is made before each launch
  kTexture,   // tex, through an object over the array's allocation
  kShared,    // ld.shared, from a copy that each block makes as it starts
};

constexpr std::array<std::string_view, 6> kRouteNames = {"global",   "read_only", "bypass",
                                                         "constant", "texture",   "shared"};

constexpr std::string_view name_of(Route route) { return kRouteNames[static_cast<size_t>(route)]; }

/// Whether loads by this route are sure to see the kernel's own stores.
constexpr bool is_coherent(Route route) {
  return route == Route::kGlobal || route == Route::kBypass;
}

}  // namespace warpwise::spec
