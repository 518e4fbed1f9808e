#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "alu/float_format.h"
#include "ptx/type.h"

namespace warpwise::alu {

enum class Kind : uint8_t { kUnsigned, kSigned, kFloat };

/// A type that a mnemonic can name. For a packed type, all but `operand` describe one element.
struct ValueType {
  std::string_view name;
  ptx::Type operand;
  Kind kind;
  unsigned bits;
  FloatFormat format{};
  uint64_t mask = ~uint64_t{0} >> (64 - bits);
  uint64_t sign_bit = kind == Kind::kSigned ? uint64_t{1} << (bits - 1) : 0;

  /// The integer in the low bits of `value`, extended by its sign to the whole of `Bits`.
  template <typename Bits>
  constexpr Bits extend(Bits value) const {
    const auto sign = static_cast<Bits>(sign_bit);
    return ((value & static_cast<Bits>(mask)) ^ sign) - sign;
  }

  constexpr uint64_t highest() const { return mask - sign_bit; }
};

inline constexpr auto kValueTypes = [] {
  using enum ptx::Type;
  using enum Kind;
  return std::to_array<ValueType>({
      {"pred", kPred, kUnsigned, 1},
      {"b8", kB8, kUnsigned, 8},
      {"b16", kB16, kUnsigned, 16},
      {"b32", kB32, kUnsigned, 32},
      {"b64", kB64, kUnsigned, 64},
      {"u2", kB8, kUnsigned, 2},
      {"u4", kB8, kUnsigned, 4},
      {"u8", kU8, kUnsigned, 8},
      {"u16", kU16, kUnsigned, 16},
      {"u32", kU32, kUnsigned, 32},
      {"u64", kU64, kUnsigned, 64},
      {"u16x2", kB32, kUnsigned, 16},
      {"s2", kB8, kSigned, 2},
      {"s4", kB8, kSigned, 4},
      {"s8", kS8, kSigned, 8},
      {"s16", kS16, kSigned, 16},
      {"s32", kS32, kSigned, 32},
      {"s64", kS64, kSigned, 64},
      {"s16x2", kB32, kSigned, 16},
      {"e4m3x2", kB16, kFloat, 8, kE4m3Format},
      {"e5m2x2", kB16, kFloat, 8, kE5m2Format},
      {"f16", kF16, kFloat, 16, kF16Format},
      {"f16x2", kF16x2, kFloat, 16, kF16Format},
      {"bf16", kBf16, kFloat, 16, kBf16Format},
      {"bf16x2", kBf16x2, kFloat, 16, kBf16Format},
      {"tf32", kB32, kFloat, 32, kTf32Format},
      {"f32", kF32, kFloat, 32, kF32Format},
      {"f64", kF64, kFloat, 64, kF64Format},
  });
}();

}  // namespace warpwise::alu
