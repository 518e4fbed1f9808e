#pragma once

#include <cstdint>
#include <string_view>

namespace warpwise::alu::test {

/// Holds every double and every 64-bit integer exactly.
using Real = long double;

/// A floating-point type by its name, modelled with the C library. A packed type is its element.
struct Float {
  explicit Float(std::string_view name);

  /// Reads the low bits of `pattern`.
  Real value(uint64_t pattern) const;

  /// `rounding` is a modifier of PTX, such as "rn" or "rzi". A NaN is the canonical one.
  uint64_t rounded(Real number, std::string_view rounding = "rn") const;

  Real flushed(Real number) const;
  Real largest() const;

  int bits;
  int precision;
  int min_exponent;
  bool is_e4m3;
};

Real round_to_integer(Real number, std::string_view rounding);

/// The mnemonic's rounding modifier, or "rn".
std::string_view rounding_of(std::string_view mnemonic);

/// What .sat does.
Real saturated(Real number);

}  // namespace warpwise::alu::test
