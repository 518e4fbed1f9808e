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

inline constexpr auto kValueTypes = std::to_array<ValueType>({
    {"pred", ptx::Type::kPred, Kind::kUnsigned, 1},
    {"b8", ptx::Type::kB8, Kind::kUnsigned, 8},
    {"b16", ptx::Type::kB16, Kind::kUnsigned, 16},
    {"b32", ptx::Type::kB32, Kind::kUnsigned, 32},
    {"b64", ptx::Type::kB64, Kind::kUnsigned, 64},
    {"u2", ptx::Type::kB8, Kind::kUnsigned, 2},
    {"u4", ptx::Type::kB8, Kind::kUnsigned, 4},
    {"u8", ptx::Type::kU8, Kind::kUnsigned, 8},
    {"u16", ptx::Type::kU16, Kind::kUnsigned, 16},
    {"u32", ptx::Type::kU32, Kind::kUnsigned, 32},
    {"u64", ptx::Type::kU64, Kind::kUnsigned, 64},
    {"u16x2", ptx::Type::kB32, Kind::kUnsigned, 16},
    {"s2", ptx::Type::kB8, Kind::kSigned, 2},
    {"s4", ptx::Type::kB8, Kind::kSigned, 4},
    {"s8", ptx::Type::kS8, Kind::kSigned, 8},
    {"s16", ptx::Type::kS16, Kind::kSigned, 16},
    {"s32", ptx::Type::kS32, Kind::kSigned, 32},
    {"s64", ptx::Type::kS64, Kind::kSigned, 64},
    {"s16x2", ptx::Type::kB32, Kind::kSigned, 16},
    {"e4m3x2", ptx::Type::kB16, Kind::kFloat, 8, kE4m3Format},
    {"e5m2x2", ptx::Type::kB16, Kind::kFloat, 8, kE5m2Format},
    {"f16", ptx::Type::kF16, Kind::kFloat, 16, kF16Format},
    {"f16x2", ptx::Type::kF16x2, Kind::kFloat, 16, kF16Format},
    {"bf16", ptx::Type::kBf16, Kind::kFloat, 16, kBf16Format},
    {"bf16x2", ptx::Type::kBf16x2, Kind::kFloat, 16, kBf16Format},
    {"tf32", ptx::Type::kB32, Kind::kFloat, 32, kTf32Format},
    {"f32", ptx::Type::kF32, Kind::kFloat, 32, kF32Format},
    {"f64", ptx::Type::kF64, Kind::kFloat, 64, kF64Format},
});

}  // namespace warpwise::alu
