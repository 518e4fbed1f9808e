#include "alu/float_reference.h"

#include <algorithm>
#include <cmath>

#include "alu/harness.h"

namespace warpwise::alu::test {

Float::Float(std::string_view name) : is_e4m3(name.starts_with("e4m3")) {
  struct Layout {
    std::string_view name;
    int bits;
    int precision;
    int min_exponent;
  };
  for (const Layout& layout : {Layout{"e4m3", 8, 4, -6},
                               {"e5m2", 8, 3, -14},
                               {"f16", 16, 11, -14},
                               {"bf16", 16, 8, -126},
                               {"tf32", 19, 11, -126},
                               {"f32", 32, 24, -126},
                               {"f64", 64, 53, -1022}}) {
    if (!name.starts_with(layout.name)) continue;
    bits = layout.bits;
    precision = layout.precision;
    min_exponent = layout.min_exponent;
  }
}

Real Float::largest() const {
  return is_e4m3 ? 448 : std::ldexp(2 - std::ldexp(1.0L, 1 - precision), 1 - min_exponent);
}

Real Float::value(uint64_t pattern) const {
  const uint64_t unit = uint64_t{1} << (precision - 1);
  const uint64_t sign = uint64_t{1} << (bits - 1);
  const auto field = static_cast<int>(pattern % sign / unit);
  const uint64_t digits = pattern % unit + (field > 0 ? unit : 0);
  Real magnitude =
      std::ldexp(static_cast<Real>(digits), std::max(field, 1) + min_exponent - precision);
  if (magnitude > largest()) magnitude = digits == unit ? INFINITY : NAN;
  return (pattern & sign) != 0 ? -magnitude : magnitude;
}

uint64_t Float::rounded(Real number, std::string_view rounding) const {
  const uint64_t sign_bit = uint64_t{1} << (bits - 1);
  const uint64_t unit = uint64_t{1} << (precision - 1);
  if (std::isnan(number)) return sign_bit - 1;
  const uint64_t sign = std::signbit(number) ? sign_bit : 0;
  const uint64_t infinity = sign_bit - unit;
  if (std::isinf(number)) return sign | infinity;

  const int exponent = std::max(std::ilogb(number), min_exponent);
  const Real digits =
      std::abs(round_to_integer(std::ldexp(number, precision - 1 - exponent), rounding));
  if (std::ldexp(digits, exponent + 1 - precision) > largest()) {
    const bool inward = rounding == "rz" || rounding == (sign != 0 ? "rp" : "rm");
    return sign | (inward ? infinity - 1 : infinity);
  }
  return sign |
         (static_cast<uint64_t>(exponent - min_exponent) * unit + static_cast<uint64_t>(digits));
}

Real Float::flushed(Real number) const {
  return std::abs(number) < std::ldexp(1.0L, min_exponent) ? std::copysign(0.0L, number) : number;
}

Real round_to_integer(Real number, std::string_view rounding) {
  if (rounding == "rna") return std::round(number);
  switch (rounding[1]) {
    case 'z': return std::trunc(number);
    case 'm': return std::floor(number);
    case 'p': return std::ceil(number);
    default: return std::rint(number);
  }
}

std::string_view rounding_of(std::string_view mnemonic) {
  for (const std::string_view rounding : {"rz", "rm", "rp", "rna", "rni", "rzi", "rmi", "rpi"}) {
    if (has(mnemonic, rounding)) return rounding;
  }
  return "rn";
}

Real saturated(Real number) { return number > 0 ? std::min(number, 1.0L) : 0; }

}  // namespace warpwise::alu::test
