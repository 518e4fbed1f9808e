#pragma once

// What the floating-point rules share. It is free of branches, so that it can be vectorised.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "alu/lanewise.h"

namespace warpwise::alu {

template <std::floating_point F>
constexpr Stored<F> kSignBit = Stored<F>{1} << (8 * sizeof(F) - 1);

template <std::floating_point F>
constexpr Stored<F> bits_of(F value) {
  return std::bit_cast<Stored<F>>(value);
}

/// Zero of the same sign if `value` is smaller than `limit`.
template <std::floating_point F>
F flush_below(F value, F limit) {
  return std::bit_cast<F>(std::abs(value) < limit ? bits_of(value) & kSignBit<F> : bits_of(value));
}

/// Applies .ftz, which affects single precision only.
inline float flush(float value, Mode mode) {
  return flush_below(value, mode.has(Mode::kFtz) ? std::numeric_limits<float>::min() : 0.0F);
}
inline double flush(double value, Mode /*mode*/) { return value; }

/// Applies .sat: the range is [+0, 1], and NaN becomes zero.
template <std::floating_point F>
F saturate(F value, Mode mode) {
  const F positive = value > 0 ? value : 0;
  const F clamped = positive < 1 ? positive : 1;
  return mode.has(Mode::kSat) ? clamped : value;
}

/// Replaces the host's NaN by the GPU's. Single precision has one NaN.
template <typename... Sources>
float canonical(float result, Sources... /*sources*/) {
  constexpr auto kNan = static_cast<uint32_t>(kF32Format.canonical_nan());
  return std::bit_cast<float>(std::isnan(result) ? kNan : bits_of(result));
}

inline uint64_t first_nan() { return 0xFFF8'0000'0000'0000; }

template <typename... Rest>
uint64_t first_nan(double first, Rest... rest) {
  const uint64_t later = first_nan(rest...);
  return std::isnan(first) ? bits_of(first) : later;
}

/// Double precision keeps payloads: the result is the first source that is a NaN, made quiet.
template <typename... Sources>
double canonical(double result, Sources... sources) {
  const uint64_t nan = first_nan(sources...) | kF64Format.smallest_normal() >> 1;
  return std::bit_cast<double>(std::isnan(result) ? nan : bits_of(result));
}

/// a + b, rounded to the neighbour with an odd last bit if it is inexact. Rounding that again, to
/// a format at least two bits shorter, is the same as rounding the exact sum.
template <std::floating_point F>
F sum_to_odd(F a, F b) {
  const F sum = a + b;
  const F b_part = sum - a;
  const F error = (a - (sum - b_part)) + (b - b_part);  // Exact, or NaN if the sum is infinite.
  const Stored<F> overshot = (bits_of(sum) ^ bits_of(error)) >> (8 * sizeof(F) - 1);
  const Stored<F> odd = (bits_of(sum) - overshot) | 1;
  return std::bit_cast<F>(std::abs(error) > 0 ? odd : bits_of(sum));
}

/// Rounds to single precision toward zero, down or up.
inline float narrow_directed(double value, Rounding rounding) {
  const auto nearest = static_cast<float>(value);
  const double excess = std::abs(static_cast<double>(nearest)) - std::abs(value);
  // Which directions lead away from zero: bit 0 for a positive value, bit 1 for a negative one.
  const uint32_t outward = (rounding == Rounding::kUp) + 2U * (rounding == Rounding::kDown);
  const uint32_t away = (std::signbit(nearest) ? outward >> 1 : outward) & 1;
  const uint32_t step_out = excess < 0 ? away : 0;
  const uint32_t step_in = excess > 0 ? 1 - away : 0;
  return std::bit_cast<float>(bits_of(nearest) + step_out - step_in);
}

/// Makes rules of an operation on host floats, whose NaN results may have any payload.
template <auto Operation, typename = decltype(Operation)>
struct FloatRules;

template <auto Operation, typename F, typename... Sources>
struct FloatRules<Operation, F (*)(Sources...)> {
  static F plain(Sources... sources) { return canonical(Operation(sources...), sources...); }

  static F modified(Sources... sources, Mode mode) {
    const F result = Operation(flush(sources, mode)...);
    return canonical(saturate(flush(result, mode), mode), sources...);
  }
};

/// An operation whose first parameter is the Mode is given the modifiers too.
template <auto Operation, typename F, typename... Sources>
struct FloatRules<Operation, F (*)(Mode, Sources...)> {
  static F modified(Sources... sources, Mode mode) {
    const F result = Operation(mode, flush(sources, mode)...);
    return canonical(saturate(flush(result, mode), mode), sources...);
  }
};

/// The rule for a form with no .ftz and no .sat.
template <auto Operation>
constexpr auto kPlain = &FloatRules<Operation>::plain;

/// The rule for a form that may have them.
template <auto Operation>
constexpr auto kModified = &FloatRules<Operation>::modified;

}  // namespace warpwise::alu
