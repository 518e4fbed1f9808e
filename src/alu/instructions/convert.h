#pragma once

// The common forms of cvt, in host arithmetic.

#include <cmath>
#include <cstdint>
#include <limits>

#include "alu/float_math.h"

namespace warpwise::alu::convert {

/// Extends or truncates an integer, or rounds it to the nearest float.
template <typename To, typename From>
To cast(From a) {
  return static_cast<To>(a);
}

/// Between any two integer types, stored as `To` and `From`, without saturation.
template <typename To, typename From>
To resize(From a, Mode mode) {
  return mode.type(0).extend(mode.type(1).extend(static_cast<To>(a)));
}

/// A NaN keeps its sign and payload, as IEEE 754 recommends and every supported host does.
inline double widen(float a, Mode mode) { return flush(a, mode); }

inline float narrow(double a, Mode mode) { return canonical(flush(static_cast<float>(a), mode)); }

inline float same(float a) { return a; }

template <typename F>
F to_integral(Mode mode, F a) {
  const Rounding rounding = mode.rounding();
  const F nearest = std::nearbyint(a);
  const F for_positive = rounding == Rounding::kUp ? std::ceil(a) : std::floor(a);
  const F for_negative = rounding == Rounding::kDown ? std::floor(a) : std::ceil(a);
  const F directed = a < 0 ? for_negative : for_positive;
  return rounding == Rounding::kNearestEven ? nearest : directed;
}

template <typename Integer, typename F>
Integer to_integer(F a, Mode mode) {
  using Limits = std::numeric_limits<Integer>;
  constexpr auto kLowest = static_cast<F>(Limits::min());
  constexpr F kTooHigh = 2 * static_cast<F>((Limits::max() >> 1) + 1);
  constexpr bool kNanIsZero = sizeof(F) < 8 && sizeof(Integer) < 8;
  constexpr auto kForNan =
      static_cast<Integer>(kNanIsZero ? 0 : uint64_t{1} << (8 * sizeof(Integer) - 1));

  const F integral = to_integral(mode, flush(a, mode));
  const F raised = integral > kLowest ? integral : kLowest;
  const auto in_range = static_cast<Integer>(raised < kTooHigh ? raised : 0);
  const Integer clamped = raised < kTooHigh ? in_range : Limits::max();
  return std::isnan(a) ? kForNan : clamped;
}

template <typename Half>
float from_half(uint32_t a) {
  return canonical(Half::widen(a));
}

template <typename Half>
uint32_t to_halves(float high, float low) {
  return Half::narrow(high) << 16 | Half::narrow(low);
}

}  // namespace warpwise::alu::convert
