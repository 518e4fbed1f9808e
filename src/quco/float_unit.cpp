#include "quco/float_unit.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "alu/soft_float.h"

namespace warpwise::quco {
namespace {

constexpr uint32_t kQuietBit = 1U << 22;
constexpr uint32_t kCanonicalNan = 0x7fc00000;
/// A float's precision with a double's range, in which overflow and underflow are defined.
constexpr alu::FloatFormat kUnboundedFormat{11, 23};

double value_of(uint32_t bits) { return std::bit_cast<float>(bits); }
bool is_nan(uint32_t bits) { return (bits & ~FloatUnit::kSign) > alu::kF32Format.infinity(); }
bool is_signalling(uint32_t bits) { return is_nan(bits) && (bits & kQuietBit) == 0; }

}  // namespace

double FloatUnit::operand(uint32_t bits) {
  if (is_signalling(bits)) flags |= kInvalid;
  return value_of(bits);
}

uint32_t FloatUnit::narrowed(double value, Rounding rounding) {
  if (std::isinf(value)) return std::bit_cast<uint32_t>(static_cast<float>(value));
  const alu::Exact exact = alu::decode(alu::kF64Format, std::bit_cast<uint64_t>(value));
  const auto result = static_cast<uint32_t>(alu::encode(alu::kF32Format, exact, rounding));
  if (value_of(result) == value) return result;

  const uint64_t unbounded = alu::encode(kUnboundedFormat, exact, rounding);
  const double size = std::abs(std::bit_cast<double>(unbounded << (52 - 23)));
  flags |= kInexact | (size >= 0x1p128 ? kOverflow : 0) | (size < 0x1p-126 ? kUnderflow : 0);
  return result;
}

template <typename Compute>
uint32_t FloatUnit::rounded(Compute compute, Rounding rounding, bool has_nan_operand) {
  const double below = compute(Rounding::kDown);
  if (std::isnan(below)) {
    if (!has_nan_operand) flags |= kInvalid;
    return kCanonicalNan;
  }
  // Rounding to the odd neighbour first keeps all that a second rounding needs. If the two are
  // equal, they can still differ in the sign of zero.
  const double above = compute(Rounding::kUp);
  const bool take_below =
      below == above ? rounding == Rounding::kDown : (std::bit_cast<uint64_t>(below) & 1) != 0;
  return narrowed(take_below ? below : above, rounding);
}

uint32_t FloatUnit::add(uint32_t a, uint32_t b, Rounding rounding) {
  return multiply_add(a, alu::kF32Format.one(), b, rounding);
}

uint32_t FloatUnit::multiply(uint32_t a, uint32_t b, Rounding rounding) {
  const double product = operand(a) * operand(b);  // A double holds it exactly.
  return rounded([product](Rounding) { return product; }, rounding, is_nan(a) || is_nan(b));
}

uint32_t FloatUnit::multiply_add(uint32_t a, uint32_t b, uint32_t c, Rounding rounding) {
  const double x = operand(a);
  const double y = operand(b);
  const double z = operand(c);
  // Infinity times zero is invalid even if a NaN is added to it.
  const bool has_nan = is_nan(a) || is_nan(b) || (is_nan(c) && !std::isnan(x * y));
  return rounded([&](Rounding way) { return alu::fma_rounded(x, y, z, way); }, rounding, has_nan);
}

uint32_t FloatUnit::divide(uint32_t a, uint32_t b, Rounding rounding) {
  const double x = operand(a);
  const double y = operand(b);
  if (y == 0 && x != 0 && std::isfinite(x)) flags |= kDivideByZero;
  return rounded([&](Rounding way) { return alu::divide_rounded(x, y, way); }, rounding,
                 is_nan(a) || is_nan(b));
}

uint32_t FloatUnit::square_root(uint32_t a, Rounding rounding) {
  const double x = operand(a);
  return rounded([x](Rounding way) { return alu::sqrt_rounded(x, way); }, rounding, is_nan(a));
}

uint32_t FloatUnit::extreme(uint32_t a, uint32_t b, bool greatest) {
  const double x = operand(a);
  const double y = operand(b);
  if (is_nan(a)) return is_nan(b) ? kCanonicalNan : b;
  if (is_nan(b)) return a;
  const bool a_is_less = x == y ? (a & kSign) != 0 : x < y;
  return a_is_less != greatest ? a : b;
}

bool FloatUnit::equal(uint32_t a, uint32_t b) { return operand(a) == operand(b); }

bool FloatUnit::less(uint32_t a, uint32_t b, bool or_equal) {
  if (is_nan(a) || is_nan(b)) flags |= kInvalid;
  return or_equal ? value_of(a) <= value_of(b) : value_of(a) < value_of(b);
}

uint32_t FloatUnit::classify(uint32_t a) {
  if (is_nan(a)) return is_signalling(a) ? 1U << 8 : 1U << 9;
  // Bits 0 to 7 go from minus infinity to plus infinity.
  const uint32_t size = a & ~kSign;
  const uint32_t steps_from_zero = (size != 0) + (size >= alu::kF32Format.smallest_normal()) +
                                   (size == alu::kF32Format.infinity());
  return (a & kSign) != 0 ? 8U >> steps_from_zero : 16U << steps_from_zero;
}

uint32_t FloatUnit::to_integer(uint32_t a, bool is_signed, Rounding rounding) {
  const double lowest = is_signed ? INT32_MIN : 0;
  const double highest = is_signed ? double{INT32_MAX} : double{UINT32_MAX};
  double whole = is_nan(a) ? HUGE_VAL : value_of(a);
  if (std::isfinite(whole)) {
    const alu::Exact exact = alu::round_to_integer(alu::decode(alu::kF32Format, a), rounding);
    whole = std::bit_cast<double>(alu::encode(alu::kF64Format, exact, rounding));
  }
  if (whole < lowest || whole > highest) {
    flags |= kInvalid;
  } else if (whole != value_of(a)) {
    flags |= kInexact;
  }
  return static_cast<uint32_t>(static_cast<int64_t>(std::clamp(whole, lowest, highest)));
}

uint32_t FloatUnit::from_integer(uint32_t value, bool is_signed, Rounding rounding) {
  const int64_t number = is_signed ? int64_t{static_cast<int32_t>(value)} : int64_t{value};
  return narrowed(static_cast<double>(number), rounding);
}

}  // namespace warpwise::quco
