#pragma once

// The approximate f32 operations. PTX bounds their errors and does not fix their bits. These use
// only IEEE arithmetic, so every host gives the same bits, and series in double precision, so
// that nearly all results are correctly rounded.

#include <cmath>
#include <limits>
#include <numbers>

#include "alu/float_math.h"

namespace warpwise::alu::approximate {

/// c0 + c1 x + c2 x^2 + ...
template <typename... Rest>
double polynomial(double x, double c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return c0;
  } else {
    return c0 + x * polynomial(x, rest...);
  }
}

/// The value scale * (1 + excess), where `scale` is a power of two.
struct Power {
  double scale;
  double excess;
};

inline Power power_of_two(double exponent) {
  constexpr double kBeyondFloats = 200;
  const double capped = exponent > kBeyondFloats ? kBeyondFloats : exponent;
  const double bounded = capped < -kBeyondFloats ? -kBeyondFloats : capped;
  // Adding this leaves the nearest integer in the low bits.
  constexpr double kShifter = 0x1.8p52;
  const double shifted = bounded + kShifter;
  const double x = (bounded - (shifted - kShifter)) * std::numbers::ln2;
  return {std::bit_cast<double>(bits_of(1.0) + (bits_of(shifted) << kF64Format.fraction_bits)),
          x * polynomial(x, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040,
                         1.0 / 40320)};
}

inline float ex2(float a) {
  const Power power = power_of_two(a);
  return static_cast<float>(power.scale * (1 + power.excess));
}

inline float tanh(float a) {
  const Power power = power_of_two(2 * std::numbers::log2e * std::abs(a));
  const double expm1 = power.scale * power.excess + (power.scale - 1);
  return std::copysign(static_cast<float>(expm1 / (expm1 + 2)), a);
}

inline float lg2(float a) {
  // a = m * 2^exponent, with m between the square roots of a half and of two.
  constexpr int kFractionBits = kF64Format.fraction_bits;
  const uint64_t bits = bits_of(static_cast<double>(a));
  const uint64_t biased = (bits + bits_of(1.0) - bits_of(std::numbers::sqrt2 / 2)) >> kFractionBits;
  const auto m = std::bit_cast<double>(bits + bits_of(1.0) - (biased << kFractionBits));
  const double exponent =
      std::bit_cast<double>(bits_of(0x1p52) | biased) - (0x1p52 + kF64Format.bias());

  const double s = (m - 1) / (m + 1);
  const double atanh = s * polynomial(s * s, 1.0, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11);
  const auto logarithm = static_cast<float>(exponent + 2 * std::numbers::log2e * atanh);

  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const float if_positive = a < kInfinity ? logarithm : a;
  const float otherwise = a == 0 ? -kInfinity : std::numeric_limits<float>::quiet_NaN();
  return a > 0 ? if_positive : otherwise;
}

/// An angle as a fraction of a turn, from -1/2 to 1/2.
inline double to_turns(float radians) {
  const double turns = radians * (std::numbers::inv_pi / 2);
  return turns - std::nearbyint(turns);
}

/// For at most a quarter of a turn either way.
inline float sine_of_turns(double turns) {
  const double x = turns * (2 * std::numbers::pi);
  return static_cast<float>(x * polynomial(x * x, 1.0, -1.0 / 6, 1.0 / 120, -1.0 / 5040,
                                           1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800));
}

inline float sin(float a) {
  const double turns = to_turns(a);
  const double mirrored = std::copysign(0.5, turns) - turns;
  const float sine = sine_of_turns(std::abs(turns) > 0.25 ? mirrored : turns);
  return a == 0 ? a : sine;
}

inline float cos(float a) { return sine_of_turns(0.25 - std::abs(to_turns(a))); }

inline float rsqrt(float a) { return 1 / std::sqrt(a); }

/// div.approx multiplies by a reciprocal, which is zero for the largest divisors.
inline float div(float a, float b) {
  const float quotient = a / b;
  const float vanished = a * std::copysign(0.0F, b);
  return std::abs(b) > 0x1p126F ? vanished : quotient;
}

}  // namespace warpwise::alu::approximate
