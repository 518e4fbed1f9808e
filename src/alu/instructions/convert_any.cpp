#include "alu/instructions/convert_any.h"

#include "alu/soft_float.h"

namespace warpwise::alu {
namespace {

// Overflows every format, and is an integer.
constexpr int kInfiniteExponent = 1 << 16;

uint64_t flush_f32(uint64_t bits, const ValueType& type, Mode mode) {
  const bool subnormal = type.format == kF32Format && (bits & kF32Format.infinity()) == 0;
  return subnormal && mode.has(Mode::kFtz) ? bits & kF32Format.sign_bit() : bits;
}

/// tf32 sits in the high bits of its word.
uint64_t aligned(uint64_t bits, const ValueType& type) {
  return type.format == kTf32Format ? bits << (kF32Format.fraction_bits - kTf32Format.fraction_bits)
                                    : bits;
}

uint64_t convert_nan(uint64_t bits, const ValueType& from, const ValueType& to, Mode mode) {
  if (to.kind != Kind::kFloat) {
    return from.bits == 64 || to.bits == 64 ? to.extend(uint64_t{1} << (to.bits - 1)) : 0;
  }
  if (mode.has(Mode::kSat)) return 0;
  if (to.bits < 64) return aligned(to.format.canonical_nan(), to);
  const uint64_t sign = (bits & from.format.sign_bit()) != 0 ? kF64Format.sign_bit() : 0;
  const uint64_t payload = bits % from.format.smallest_normal()
                           << (kF64Format.fraction_bits - from.format.fraction_bits);
  return sign | kF64Format.infinity() | kF64Format.smallest_normal() >> 1 | payload;
}

/// Saturates. The exponent must not be negative.
uint64_t to_integer(Exact value, const ValueType& to) {
  const Uint128 magnitude = value.significand << (value.exponent < 64 ? value.exponent : 64);
  const uint64_t limit = value.negative ? to.sign_bit : to.highest();
  const uint64_t clamped = magnitude < limit ? static_cast<uint64_t>(magnitude) : limit;
  return value.negative ? -clamped : clamped;
}

uint64_t to_float(Exact value, const ValueType& to, Mode mode) {
  if (value.negative && (mode.has(Mode::kSat) || mode.has(Mode::kRelu))) return 0;
  const bool infinite = value.exponent == kInfiniteExponent;
  const Rounding rounding = infinite ? Rounding::kNearestEven : mode.rounding();
  const uint64_t bits = encode(to.format, value, rounding, mode.has(Mode::kSatFinite));
  if (mode.has(Mode::kSat) && bits > to.format.one()) return to.format.one();
  return aligned(flush_f32(bits, to, mode), to);
}

}  // namespace

uint64_t convert_any(uint64_t bits, Mode mode) {
  const ValueType& to = mode.type(0);
  const ValueType& from = mode.type(1);
  bits = from.extend(bits);

  Exact value;
  if (from.kind == Kind::kFloat) {
    const FloatFormat format = from.format;
    const uint64_t magnitude = bits & ~format.sign_bit();
    if (magnitude <= format.largest()) {
      value = decode(format, flush_f32(bits, from, mode));
    } else if (format.has_infinity && magnitude == format.infinity()) {
      value = {bits != magnitude, 1, kInfiniteExponent};
    } else {
      return convert_nan(bits, from, to, mode);
    }
  } else {
    const bool negative = (bits & from.sign_bit) != 0;
    value = {negative, negative ? -bits : bits, 0};
  }

  if (mode.has(Mode::kIntegral)) value = round_to_integer(value, mode.rounding());
  return to.kind == Kind::kFloat ? to_float(value, to, mode) : to_integer(value, to);
}

}  // namespace warpwise::alu
