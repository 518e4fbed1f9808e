#include "alu/soft_float.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace warpwise::alu {
namespace {

// Leaves a bit for the carry of a sum, and 20 below the product of two doubles.
constexpr int kWorkingBits = 126;

int width_of(Uint128 value) {
  const auto high = static_cast<uint64_t>(value >> 64);
  return high != 0 ? 128 - std::countl_zero(high)
                   : 64 - std::countl_zero(static_cast<uint64_t>(value));
}

Exact widened(Exact value, int bits) {
  const int shift = bits - width_of(value.significand);
  return {value.negative, value.significand << shift, value.exponent - shift};
}

/// The lowest bit of the result records whether anything was lost, which is all that a later
/// rounding needs to know.
Uint128 shift_right_sticky(Uint128 value, int shift) {
  const Uint128 kept = shift < 128 ? value >> shift : 0;
  const bool exact = (shift < 128 ? kept << shift : 0) == value;
  return exact ? kept : kept | 1;
}

bool rounds_away(Rounding rounding, bool negative) {
  return rounding == (negative ? Rounding::kDown : Rounding::kUp);
}

/// The magnitude of `value` in units of 2^exponent, which must fit.
Uint128 rounded_to_units(Exact value, int exponent, Rounding rounding) {
  const int shift = exponent - value.exponent;
  if (shift <= 0) return value.significand << -shift;
  const Uint128 quarters =
      shift == 1 ? value.significand << 1 : shift_right_sticky(value.significand, shift - 2);
  if (rounding == Rounding::kNearestEven) return (quarters + 1 + (quarters >> 2 & 1)) >> 2;
  if (rounding == Rounding::kNearestAway) return (quarters + 2) >> 2;
  return (quarters + (rounds_away(rounding, value.negative) ? 3 : 0)) >> 2;
}

Exact sum(Exact a, Exact b, Rounding rounding) {
  if (a.significand == 0 && b.significand != 0) return b;
  if (b.significand == 0 && a.significand != 0) return a;
  a = widened(a, kWorkingBits);
  b = widened(b, kWorkingBits);
  if (std::pair(a.exponent, a.significand) < std::pair(b.exponent, b.significand)) std::swap(a, b);
  const Uint128 aligned = shift_right_sticky(b.significand, a.exponent - b.exponent);
  if (a.negative == b.negative) return {a.negative, a.significand + aligned, a.exponent};
  if (a.significand == aligned) return {.negative = rounding == Rounding::kDown};
  return {a.negative, a.significand - aligned, a.exponent};
}

Exact from_double(double value) { return decode(kF64Format, std::bit_cast<uint64_t>(value)); }

double to_double(Exact value, Rounding rounding) {
  return std::bit_cast<double>(encode(kF64Format, value, rounding));
}

}  // namespace

Exact decode(FloatFormat format, uint64_t bits) {
  const uint64_t magnitude = bits & (format.sign_bit() - 1);
  const uint64_t fraction = magnitude & (format.smallest_normal() - 1);
  const auto biased = static_cast<int>(magnitude >> format.fraction_bits);
  return {(bits & format.sign_bit()) != 0,
          biased == 0 ? fraction : fraction | format.smallest_normal(),
          std::max(biased, 1) - format.bias() - format.fraction_bits};
}

uint64_t encode(FloatFormat format, Exact value, Rounding rounding, bool stay_finite) {
  const uint64_t sign = value.negative ? format.sign_bit() : 0;
  if (value.significand == 0) return sign;

  const int biased = std::max(value.exponent + width_of(value.significand) - 1 + format.bias(), 1);
  const int last_place = biased - format.bias() - format.fraction_bits;
  // The leading bit adds one to the exponent field, and so does a carry out of the rounding.
  const Uint128 magnitude = (static_cast<Uint128>(biased - 1) << format.fraction_bits) +
                            rounded_to_units(value, last_place, rounding);
  if (magnitude <= format.largest()) return sign | static_cast<uint64_t>(magnitude);

  const bool nearest = rounding == Rounding::kNearestEven || rounding == Rounding::kNearestAway;
  const bool infinite = !stay_finite && (nearest || rounds_away(rounding, value.negative));
  return sign | (infinite ? format.infinity() : format.largest());
}

Exact round_to_integer(Exact value, Rounding rounding) {
  if (value.exponent >= 0) return value;
  return {value.negative, rounded_to_units(value, 0, rounding), 0};
}

double fma_rounded(double a, double b, double c, Rounding rounding) {
  if (!std::isfinite(a) || !std::isfinite(b) || !std::isfinite(c)) return std::fma(a, b, c);
  const Exact x = from_double(a);
  const Exact y = from_double(b);
  const Exact product{x.negative != y.negative, x.significand * y.significand,
                      x.exponent + y.exponent};
  return to_double(sum(product, from_double(c), rounding), rounding);
}

double divide_rounded(double a, double b, Rounding rounding) {
  if (!std::isfinite(a) || !std::isfinite(b) || b == 0) return a / b;
  const Exact x = widened(from_double(a), kWorkingBits);
  const Exact y = from_double(b);
  const Uint128 quotient = x.significand / y.significand;
  const bool exact = quotient * y.significand == x.significand;
  return to_double(
      {x.negative != y.negative, exact ? quotient : quotient | 1, x.exponent - y.exponent},
      rounding);
}

double sqrt_rounded(double a, Rounding rounding) {
  const double nearest = std::sqrt(a);
  if (!std::isfinite(nearest)) return nearest;
  // The host's root is within half a unit, and its exact square tells on which side.
  const Exact root = from_double(nearest);
  const Exact excess = sum({false, root.significand * root.significand, 2 * root.exponent},
                           from_double(-a), rounding);
  if (excess.significand == 0 || rounding == Rounding::kNearestEven) return nearest;
  const auto bits = std::bit_cast<uint64_t>(nearest);
  const uint64_t below = excess.negative ? bits : bits - 1;
  return std::bit_cast<double>(rounding == Rounding::kUp ? below + 1 : below);
}

}  // namespace warpwise::alu
