#pragma once

#include <cstdint>
#include <string>

namespace warpwise {

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  constexpr uint64_t count() const { return uint64_t{x} * y * z; }

  /// The coordinates of element `index`, with x varying fastest.
  constexpr Dim3 at(uint64_t index) const {
    return {static_cast<uint32_t>(index % x), static_cast<uint32_t>(index / x % y),
            static_cast<uint32_t>(index / x / y)};
  }

  constexpr bool operator==(const Dim3&) const = default;
};

/// "(4, 2, 1)"
std::string to_text(Dim3 value);

}  // namespace warpwise
