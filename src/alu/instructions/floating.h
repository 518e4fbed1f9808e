#pragma once

// Operations on f32 and f64. kPlain and kModified make rules of them.

#include <cmath>

#include "alu/float_math.h"

namespace warpwise::alu::floating {

template <typename F>
F add(F a, F b) {
  return a + b;
}

template <typename F>
F sub(F a, F b) {
  return a - b;
}

template <typename F>
F mul(F a, F b) {
  return a * b;
}

template <typename F>
F fma(F a, F b, F c) {
  return std::fma(a, b, c);
}

template <typename F>
F div(F a, F b) {
  return a / b;
}

template <typename F>
F rcp(F a) {
  return 1 / a;
}

template <typename F>
F sqrt(F a) {
  return std::sqrt(a);
}

template <typename F>
F neg(F a) {
  return -a;
}

inline float abs(float a) { return std::abs(a); }

/// A whole rule, since it passes a NaN through unchanged.
inline double abs_f64(double a) { return std::isnan(a) ? a : std::abs(a); }

/// A whole rule, since it only moves bits.
template <typename U>
U copysign(U sign, U magnitude) {
  constexpr U kMagnitudeBits = ~U{0} >> 1;
  return (sign & ~kMagnitudeBits) | (magnitude & kMagnitudeBits);
}

// A NaN loses to a number. Combining the bits of equal values puts -0 below +0.
template <typename F>
F min(F a, F b) {
  const F number = std::isnan(b) ? a : b;
  const F smaller = a < b ? a : number;
  return std::bit_cast<F>(a == b ? bits_of(a) | bits_of(b) : bits_of(smaller));
}

template <typename F>
F max(F a, F b) {
  const F number = std::isnan(b) ? a : b;
  const F larger = a > b ? a : number;
  return std::bit_cast<F>(a == b ? bits_of(a) & bits_of(b) : bits_of(larger));
}

/// min or max with .NaN and .xorsign.abs.
template <auto Extreme>
float extreme(Mode mode, float a, float b) {
  if (mode.has(Mode::kNan) && std::isunordered(a, b)) return a + b;
  if (!mode.has(Mode::kXorSign)) return Extreme(a, b);
  const float magnitude = Extreme(std::abs(a), std::abs(b));
  return std::signbit(a) != std::signbit(b) ? -magnitude : magnitude;
}

/// For .rz, .rm and .rp. The maths library's expf and roundf depend on these.
inline float fma_directed(Mode mode, float a, float b, float c) {
  // Only rounding down makes an exact cancellation -0, which is what negating the sum does.
  const double sign = mode.rounding() == Rounding::kDown ? -1 : 1;
  return narrow_directed(sign * sum_to_odd(sign * a * b, sign * c), mode.rounding());
}

inline float add_directed(Mode mode, float a, float b) { return fma_directed(mode, a, 1, b); }

}  // namespace warpwise::alu::floating
