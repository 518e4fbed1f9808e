#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace warpwise::spec {

/// -x, !x and ~x are written as 0 - x, 0 == x and -1 ^ x.
enum class Operator : uint8_t {
  kSelect,
  kOr,
  kAnd,
  kEqual,
  kUnequal,
  kLess,
  kAtMost,
  kGreater,
  kAtLeast,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kMin,
  kMax,
  kFloor,
  // The rest are for whole numbers only.
  kBitOr,
  kBitXor,
  kBitAnd,
  kShiftLeft,
  kShiftRight,
};

constexpr size_t kOperatorCount = static_cast<size_t>(Operator::kShiftRight) + 1;

/// The operators whose meaning depends on the kind of number.
[[gnu::always_inline]] inline double arithmetic(Operator op, double a, double b) {
  switch (op) {
    case Operator::kAdd: return a + b;
    case Operator::kSubtract: return a - b;
    case Operator::kMultiply: return a * b;
    case Operator::kDivide: return a / b;
    case Operator::kRemainder: return std::fmod(a, b);
    default: return std::floor(a);
  }
}

/// As in C, but nothing is undefined: results wrap, and dividing by 0 gives 0.
[[gnu::always_inline]] inline int64_t arithmetic(Operator op, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  // Nearly every divisor is a power of two, and a 64-bit division is slow.
  const auto shifts = [&] { return a >= 0 && b > 0 && (y & (y - 1)) == 0; };
  switch (op) {
    case Operator::kAdd: return static_cast<int64_t>(x + y);
    case Operator::kSubtract: return static_cast<int64_t>(x - y);
    case Operator::kMultiply: return static_cast<int64_t>(x * y);
    case Operator::kDivide:
      if (shifts()) return a >> std::countr_zero(y);
      return b == 0 || b == -1 ? static_cast<int64_t>(x * y) : a / b;
    case Operator::kRemainder:
      if (shifts()) return a & (b - 1);
      return b == 0 || b == -1 ? 0 : a % b;
    case Operator::kBitOr: return a | b;
    case Operator::kBitXor: return a ^ b;
    case Operator::kBitAnd: return a & b;
    case Operator::kShiftLeft: return static_cast<int64_t>(x << (y % 64));
    case Operator::kShiftRight: return a >> (y % 64);
    default: return a;
  }
}

/// Ignores the operands that `op` does not have. && and || take no branch, which lanes would make
/// hard to predict.
template <typename Number>
[[gnu::always_inline]] inline Number operate(Operator op, Number a, Number b, Number c) {
  switch (op) {
    case Operator::kSelect: return a != 0 ? b : c;
    case Operator::kOr: return (a != 0) | (b != 0);
    case Operator::kAnd: return (a != 0) & (b != 0);
    case Operator::kEqual: return a == b;
    case Operator::kUnequal: return a != b;
    case Operator::kLess: return a < b;
    case Operator::kAtMost: return a <= b;
    case Operator::kGreater: return a > b;
    case Operator::kAtLeast: return a >= b;
    case Operator::kMin: return std::min(a, b);
    case Operator::kMax: return std::max(a, b);
    default: return arithmetic(op, a, b);
  }
}

}  // namespace warpwise::spec
