#pragma once

#include <cstdint>

#include "alu/instructions/logic.h"

namespace warpwise::alu::bit_field {

/// The lowest `count` bits, or all of them.
template <typename U>
U low_bits(uint32_t count) {
  return ~logic::shl(~U{0}, count);
}

template <typename T>
T bfe(T a, uint32_t position, uint32_t length) {
  using U = Stored<T>;
  const U field = to_stored(logic::shr(a, position & 0xFF));
  const U inside = low_bits<U>(length & 0xFF);
  const U top_bit = inside ^ (inside >> 1);
  const bool negative = std::is_signed_v<T> && (field & top_bit) != 0;
  return static_cast<T>(negative ? field | ~inside : field & inside);
}

template <typename U>
U bfi(U a, U b, uint32_t position, uint32_t length) {
  const U inside = logic::shl(low_bits<U>(length & 0xFF), position & 0xFF);
  return (logic::shl(a, position & 0xFF) & inside) | (b & ~inside);
}

}  // namespace warpwise::alu::bit_field
