#pragma once

#include <cstdint>

namespace warpwise::alu {

enum class Rounding : uint8_t { kNearestEven, kTowardZero, kDown, kUp, kNearestAway };

/// The layout of a binary floating-point format: a sign, an exponent and a fraction.
struct FloatFormat {
  int exponent_bits = 0;
  int fraction_bits = 0;
  bool has_infinity = true;  // Without it, the top exponent holds numbers and one NaN.

  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr uint64_t sign_bit() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  constexpr uint64_t smallest_normal() const { return uint64_t{1} << fraction_bits; }
  constexpr uint64_t one() const { return static_cast<uint64_t>(bias()) << fraction_bits; }
  constexpr uint64_t infinity() const { return sign_bit() - smallest_normal(); }
  constexpr uint64_t canonical_nan() const { return sign_bit() - 1; }
  constexpr uint64_t largest() const { return (has_infinity ? infinity() : canonical_nan()) - 1; }

  constexpr bool operator==(const FloatFormat&) const = default;
};

constexpr FloatFormat kE4m3Format{4, 3, false};
constexpr FloatFormat kE5m2Format{5, 2};
constexpr FloatFormat kF16Format{5, 10};
constexpr FloatFormat kBf16Format{8, 7};
constexpr FloatFormat kTf32Format{8, 10};
constexpr FloatFormat kF32Format{8, 23};
constexpr FloatFormat kF64Format{11, 52};

}  // namespace warpwise::alu
