#pragma once

#include <cstdint>
#include <type_traits>

#include "alu/lanewise.h"

namespace warpwise::alu::integer {

template <typename T, typename Signed, typename Unsigned>
using WithSignOf = std::conditional_t<std::is_signed_v<T>, Signed, Unsigned>;

template <typename T>
using Wide = std::conditional_t<sizeof(T) == 2, WithSignOf<T, int32_t, uint32_t>,
                                std::conditional_t<sizeof(T) == 4, WithSignOf<T, int64_t, uint64_t>,
                                                   WithSignOf<T, __int128_t, __uint128_t>>>;

/// For rules whose bits do not depend on the sign, so that both types share a handler. The sign
/// of a narrow type still decides how its result is extended.
template <typename T>
using Signless = std::conditional_t<sizeof(T) == 2, T, Stored<T>>;

template <typename T>
T add(T a, T b) {
  return static_cast<T>(to_stored(a) + to_stored(b));
}

template <typename T>
T sub(T a, T b) {
  return static_cast<T>(to_stored(a) - to_stored(b));
}

template <typename T>
T neg(T a) {
  return sub<T>(0, a);
}

template <typename T>
T abs(T a) {
  return a < 0 ? neg(a) : a;
}

template <typename T>
T min(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
T max(T a, T b) {
  return a > b ? a : b;
}

template <typename T>
T mul_lo(T a, T b) {
  return static_cast<T>(to_stored(a) * to_stored(b));
}

template <typename T>
Wide<T> mul_wide(T a, T b) {
  return static_cast<Wide<T>>(a) * static_cast<Wide<T>>(b);
}

template <typename T>
T mul_hi(T a, T b) {
  return static_cast<T>(mul_wide(a, b) >> (8 * sizeof(T)));
}

template <typename T>
T mad_lo(T a, T b, T c) {
  return add(mul_lo(a, b), c);
}

template <typename T>
T mad_hi(T a, T b, T c) {
  return add(mul_hi(a, b), c);
}

template <typename T>
Wide<T> mad_wide(T a, T b, Wide<T> c) {
  return add(mul_wide(a, b), c);
}

/// a / b, wrapping where it overflows. For b = 0, it is a.
template <typename T>
T quotient(T a, T b) {
  const bool negates = std::is_signed_v<T> && b == static_cast<T>(-1);
  const T dividend = negates ? neg(a) : a;
  const T divisor = negates || b == 0 ? 1 : b;
  if constexpr (sizeof(T) == 4) {
    // Hosts have no vector integer division. A double is too precise to round up to an integer.
    return static_cast<T>(static_cast<double>(dividend) / static_cast<double>(divisor));
  } else {
    return static_cast<T>(dividend / divisor);
  }
}

// PTX leaves division by zero to the machine. The code that ptxas generates gives all ones.
template <typename T>
T div(T a, T b) {
  return static_cast<T>(quotient(a, b) | (b == 0 ? ~T{0} : T{0}));
}

template <typename T>
T rem(T a, T b) {
  return static_cast<T>(sub(a, mul_lo(quotient(a, b), b)) | (b == 0 ? ~T{0} : T{0}));
}

}  // namespace warpwise::alu::integer
