// Single-precision arithmetic that gives the same bits in the firmware and in any user's program.

#pragma once

#include "warpwise/quco/interface.h"

namespace warpwise::quco {

/// A float that is rounded after each operation, whatever flags the user's compiler has.
class Real {
 public:
  // NOLINTBEGIN(google-explicit-constructor): it stands in for a number.
  Real(float value = 0) : value_(value) {}
  Real(uint32_t value) : value_(static_cast<float>(value)) {}
  Real(int value) : value_(static_cast<float>(value)) {}
  // NOLINTEND(google-explicit-constructor)

  float value() const { return value_; }

  /// Towards zero, and saturated.
  uint32_t whole() const {
    const float value = value_;
    if (value >= 4e9F) return UINT32_MAX;
    return value > 0 ? static_cast<uint32_t>(value) : 0;
  }

  Real root() const { return __builtin_sqrtf(value_); }

  friend Real operator+(Real a, Real b) { return a.value_ + b.value_; }
  friend Real operator-(Real a, Real b) { return a.value_ - b.value_; }
  friend Real operator*(Real a, Real b) { return a.value_ * b.value_; }
  friend Real operator/(Real a, Real b) { return a.value_ / b.value_; }
  friend bool operator<(Real a, Real b) { return a.value_ < b.value_; }
  friend bool operator>(Real a, Real b) { return b < a; }

 private:
#ifdef __riscv
  float value_;  // Firmware is built with -ffp-contract=off.
#else
  volatile float value_;
#endif
};

template <typename Number>
Number least(Number a, Number b) {
  return b < a ? b : a;
}

template <typename Number>
Number most(Number a, Number b) {
  return a < b ? b : a;
}

constexpr uint32_t quotient_up(uint32_t count, uint32_t size) {
  return count == 0 ? 0 : (count - 1) / size + 1;
}

}  // namespace warpwise::quco
