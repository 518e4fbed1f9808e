#pragma once

// Floating point in integer arithmetic, for the formats and roundings that the host lacks.

#include <cstdint>

#include "alu/float_format.h"

namespace warpwise::alu {

using Uint128 = __uint128_t;

/// The finite value significand * 2^exponent.
struct Exact {
  bool negative = false;
  Uint128 significand = 0;
  int exponent = 0;
};

/// `bits` must be finite.
Exact decode(FloatFormat format, uint64_t bits);

/// Rounds once. A value beyond the range gives what the rounding says, unless `stay_finite`.
uint64_t encode(FloatFormat format, Exact value, Rounding rounding, bool stay_finite = false);

/// The result's exponent is not negative.
Exact round_to_integer(Exact value, Rounding rounding);

double fma_rounded(double a, double b, double c, Rounding rounding);
double divide_rounded(double a, double b, Rounding rounding);
double sqrt_rounded(double a, Rounding rounding);

}  // namespace warpwise::alu
