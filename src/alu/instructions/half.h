#pragma once

// f16 and bf16. Operations run in single precision, which has more than twice the bits, so that a
// second rounding cannot change a sum or a product.

#include <cstdint>

#include "alu/float_math.h"

namespace warpwise::alu::half {

constexpr uint32_t kSign = 0x8000;
constexpr uint32_t kMagnitude = 0x7FFF;
constexpr uint32_t kNan = 0x7FFF;

/// Drops the low `kDropped` bits, rounding to nearest even.
template <unsigned kDropped>
uint32_t round_off(uint32_t bits) {
  return (bits + (1U << (kDropped - 1)) - 1 + (bits >> kDropped & 1)) >> kDropped;
}

// widen() ignores all but the low 16 bits. narrow() rounds to nearest even. fma() is close enough
// to the exact result that narrow() gives the same bits for both.
struct F16 {
  static constexpr FloatFormat kFormat = kF16Format;
  static constexpr unsigned kShift = kF32Format.fraction_bits - kFormat.fraction_bits;
  static constexpr uint32_t kRebias = kF32Format.one() - (kFormat.one() << kShift);
  static constexpr int32_t kInfinity = kFormat.infinity();
  static constexpr int32_t kSmallestNormal = kFormat.smallest_normal();

  static float widen(uint32_t bits) {
    const auto magnitude = static_cast<int32_t>(bits & kMagnitude);
    const uint32_t normal =
        (to_stored(magnitude) << kShift) + (magnitude < kInfinity ? kRebias : 2 * kRebias);
    const uint32_t subnormal = bits_of(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>((bits & kSign) << 16 |
                                (magnitude < kSmallestNormal ? subnormal : normal));
  }

  static uint32_t narrow(float value) {
    const float magnitude = std::abs(value) < 0x1p16F ? std::abs(value) : 0x1p16F;
    const uint32_t normal = round_off<kShift>(bits_of(magnitude) - kRebias);
    // The last place of 0.5F is that of a subnormal half, so the addition does the rounding.
    const uint32_t subnormal = bits_of(magnitude + 0.5F) - bits_of(0.5F);
    const uint32_t number =
        (bits_of(value) >> 16 & kSign) | (magnitude < 0x1p-14F ? subnormal : normal);
    return std::isnan(value) ? kNan : number;
  }

  static float fma(float a, float b, float c) { return sum_to_odd(a * b, c); }
};

struct Bf16 {
  static constexpr FloatFormat kFormat = kBf16Format;

  static float widen(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

  static uint32_t narrow(float value) {
    return std::isnan(value) ? kNan : round_off<16>(bits_of(value));
  }

  static float fma(float a, float b, float c) {
    // The product can leave the range of a float.
    const double sum = sum_to_odd<double>(static_cast<double>(a) * b, c);
    const float truncated = narrow_directed(sum, Rounding::kTowardZero);
    return std::bit_cast<float>(bits_of(truncated) |
                                (std::islessgreater(truncated, sum) ? 1U : 0U));
  }
};

template <typename Half>
uint32_t flush(uint32_t bits, Mode mode) {
  const bool subnormal = (bits & kMagnitude) < Half::kFormat.smallest_normal();
  return subnormal && mode.has(Mode::kFtz) ? bits & kSign : bits;
}

/// Applies .relu to bits whose NaN is canonical, and so positive.
inline uint32_t relu(uint32_t bits, Mode mode) {
  return mode.has(Mode::kRelu) && (bits & kSign) != 0 ? 0 : bits;
}

template <typename>
using Word = uint32_t;

/// Makes rules for one half, and for a pair, of an operation on floats.
template <typename Half, auto Operation, typename = decltype(Operation)>
struct Rules;

template <typename Half, auto Operation, typename... Floats>
struct Rules<Half, Operation, float (*)(Floats...)> {
  static uint32_t plain(Word<Floats>... sources) {
    return Half::narrow(Operation(Half::widen(sources)...));
  }

  static uint32_t plain_pair(Word<Floats>... sources) {
    return plain(sources...) | plain(sources >> 16 ...) << 16;
  }

  static uint32_t modified(Word<Floats>... sources, Mode mode) {
    const float result = Operation(Half::widen(flush<Half>(sources, mode))...);
    return relu(flush<Half>(Half::narrow(saturate(result, mode)), mode), mode);
  }

  static uint32_t modified_pair(Word<Floats>... sources, Mode mode) {
    return modified(sources..., mode) | modified(sources >> 16 ..., mode) << 16;
  }
};

}  // namespace warpwise::alu::half
