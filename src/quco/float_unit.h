#pragma once

#include <cstdint>

#include "alu/float_format.h"

namespace warpwise::quco {

/// The arithmetic of RISC-V's F extension, on the bits of floats. Results and flags are the same on
/// every host, if it is in its default floating-point mode.
class FloatUnit {
 public:
  using Rounding = alu::Rounding;  // Its values are RISC-V's.

  static constexpr uint32_t kSign = 1U << 31;

  // The bits of fflags.
  static constexpr uint32_t kInexact = 1;
  static constexpr uint32_t kUnderflow = 2;
  static constexpr uint32_t kOverflow = 4;
  static constexpr uint32_t kDivideByZero = 8;
  static constexpr uint32_t kInvalid = 16;

  uint32_t add(uint32_t a, uint32_t b, Rounding rounding);
  uint32_t multiply(uint32_t a, uint32_t b, Rounding rounding);
  uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c, Rounding rounding);
  uint32_t divide(uint32_t a, uint32_t b, Rounding rounding);
  uint32_t square_root(uint32_t a, Rounding rounding);

  uint32_t extreme(uint32_t a, uint32_t b, bool greatest);
  bool equal(uint32_t a, uint32_t b);
  bool less(uint32_t a, uint32_t b, bool or_equal);
  static uint32_t classify(uint32_t a);

  uint32_t to_integer(uint32_t a, bool is_signed, Rounding rounding);
  uint32_t from_integer(uint32_t value, bool is_signed, Rounding rounding);

  uint32_t flags = 0;

 private:
  /// Notes a signalling NaN.
  double operand(uint32_t bits);
  /// `compute(rounding)` gives the result as a double.
  template <typename Compute>
  uint32_t rounded(Compute compute, Rounding rounding, bool has_nan_operand);
  uint32_t narrowed(double value, Rounding rounding);
};

}  // namespace warpwise::quco
