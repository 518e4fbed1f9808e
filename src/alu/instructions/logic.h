#pragma once

#include <cstdint>
#include <type_traits>

#include "alu/lanewise.h"

namespace warpwise::alu {

template <typename T>
constexpr uint32_t kBits = 8 * sizeof(T);

namespace logic {

template <typename U>
U bit_and(U a, U b) {
  return a & b;
}

template <typename U>
U bit_or(U a, U b) {
  return a | b;
}

template <typename U>
U bit_xor(U a, U b) {
  return a ^ b;
}

template <typename U>
U bit_not(U a) {
  return static_cast<U>(~a);
}

template <typename U>
U shl(U a, uint32_t amount) {
  const Stored<U> shifted = to_stored(a) << amount % kBits<U>;
  return static_cast<U>(amount < kBits<U> ? shifted : 0);
}

template <typename T>
T shr(T a, uint32_t amount) {
  const auto shifted = a >> (amount < kBits<T> ? amount : kBits<T> - 1);
  return static_cast<T>(std::is_signed_v<T> || amount < kBits<T> ? shifted : 0);
}

/// A count of bits, from 0 to 32.
inline uint32_t clamp_or_wrap(uint32_t count, Mode mode) {
  const uint32_t wrapped = count & (mode.has(Mode::kClamp) ? ~0U : 31U);
  return wrapped < 32 ? wrapped : 32;
}

inline uint32_t shf_left(uint32_t low, uint32_t high, uint32_t amount, Mode mode) {
  const uint32_t count = clamp_or_wrap(amount, mode);
  return shl(high, count) | shr(low, 32 - count);
}

inline uint32_t shf_right(uint32_t low, uint32_t high, uint32_t amount, Mode mode) {
  const uint32_t count = clamp_or_wrap(amount, mode);
  return shl(high, 32 - count) | shr(low, count);
}

inline uint32_t lop3(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  const auto choose = [](uint32_t by, uint32_t one, uint32_t zero) {
    return (by & one) | (~by & zero);
  };
  const auto entry = [table](unsigned index) { return 0U - (table >> index & 1); };
  const auto by_c = [&](unsigned first) { return choose(c, entry(first + 1), entry(first)); };
  return choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)));
}

inline uint32_t prmt(uint32_t a, uint32_t b, uint32_t selectors) {
  const auto byte_at = [=](unsigned position) {
    const uint32_t selector = selectors >> (4 * position);
    const uint32_t byte = ((selector & 4) != 0 ? b : a) >> (8 * (selector & 3)) & 0xFF;
    const uint32_t signs = byte > 0x7F ? 0xFF : 0;
    return ((selector & 8) != 0 ? signs : byte) << (8 * position);
  };
  return byte_at(0) | byte_at(1) | byte_at(2) | byte_at(3);
}

/// The .and, .or or .xor that follows a comparison.
inline bool combine(bool a, bool b, Mode mode) {
  if (mode.has(Mode::kAnd)) return a && b;
  return mode.has(Mode::kOr) ? a || b : a != b;
}

}  // namespace logic
}  // namespace warpwise::alu
