#include "alu/instructions/convert.h"

#include "alu/form.h"
#include "alu/instructions/convert_any.h"
#include "alu/instructions/half.h"

namespace warpwise::alu {
namespace convert {
namespace {

using half::Bf16;
using half::F16;

template <typename To, typename From>
To any(From a, Mode mode) {
  return static_cast<To>(convert_any(a, mode));
}

uint32_t two_into_pair(uint32_t high, uint32_t low, Mode mode) {
  const ValueType& to = mode.type(0);
  return static_cast<uint32_t>((convert_any(high, mode) & to.mask) << to.bits |
                               (convert_any(low, mode) & to.mask));
}

uint32_t pair_into_pair(uint32_t a, Mode mode) {
  return two_into_pair(a >> mode.type(1).bits, a, mode);
}

uint32_t two_below_rest(uint32_t high, uint32_t low, uint32_t rest, Mode mode) {
  return rest << (2 * mode.type(0).bits) | two_into_pair(high, low, mode);
}

constexpr Handler kWordFromWord = by_lane<any<uint32_t, uint32_t>>;
constexpr Handler kWordFromWide = by_lane<any<uint32_t, uint64_t>>;
constexpr Handler kWideFromWord = by_lane<any<uint64_t, uint32_t>>;
constexpr Handler kWideFromWide = by_lane<any<uint64_t, uint64_t>>;

void add_integer_to_integer(FormTable& table) {
  constexpr Cost kClamp = chain(spec::Pipe::kAlu, 2);
  constexpr Cost kWideClamp{spec::Pipe::kAlu, 6, 6, 4};
  table.add(
      {
          {"cvt.s64|u64.s32", "T = S", by_lane<cast<int64_t, int32_t>>, kAluOp},
          {"cvt.s64|u64.u32", "T = S", by_lane<cast<uint64_t, uint32_t>>, kAluOp},
          {"cvt.s32|u32.s64|u64", "T = S", by_lane<cast<uint32_t, uint64_t>>, kAluOp},
          {"cvt.T.T", "T = S", by_lane<resize<uint32_t, uint32_t>>, kAluOp},
          {"cvt.T.s64|u64", "T = S", by_lane<resize<uint32_t, uint64_t>>, kAluOp},
          {"cvt.s64|u64.T", "T = S", by_lane<resize<uint64_t, uint32_t>>, kAluOp},
          {"cvt.s64|u64.s64|u64", "T = S", by_lane<resize<uint64_t, uint64_t>>, kAluOp},
          // Saturation is legal only where the result cannot hold every source.
          {"cvt.sat.u8.s8|u16|s16|u32|s32", "T = S", kWordFromWord, kClamp},
          {"cvt.sat.s8.u8|u16|s16|u32|s32", "T = S", kWordFromWord, kClamp},
          {"cvt.sat.u16.s8|s16|u32|s32", "T = S", kWordFromWord, kClamp},
          {"cvt.sat.s16.u16|u32|s32", "T = S", kWordFromWord, kClamp},
          {"cvt.sat.u32.s8|s16|s32", "T = S", kWordFromWord, kAluOp},
          {"cvt.sat.s32.u32", "T = S", kWordFromWord, kAluOp},
          {"cvt.sat.T.s64|u64", "T = S", kWordFromWide, kWideClamp},
          {"cvt.sat.u64.s8|s16|s32", "T = S", kWideFromWord, kClamp},
          {"cvt.sat.u64.s64", "T = S", kWideFromWide, kWideClamp},
          {"cvt.sat.s64.u64", "T = S", kWideFromWide, kWideClamp},
          {"cvt.pack.sat.u16|s16.s32", "u32 = S S", by_lane<two_into_pair>, kAluOp},
          {"cvt.pack.sat.u2|s2|u4|s4|u8|s8.s32.b32", "u32 = S S b32", by_lane<two_below_rest>,
           kAluOp},
      },
      "u8|s8|u16|s16|u32|s32");
}

template <typename F>
void add_common_forms_with_integers(FormTable& table, const char* type, const char* ftz) {
  // On sm_90 this one conversion has an instruction of its own, outside the special-function unit.
  constexpr Cost kFromWord = by_width<F>(kAluOp, kSfuOp);
  table.add(
      {
          {"cvt.rn.M.T.s32", "T = S", by_lane<cast<F, int32_t>>, kFromWord},
          {"cvt.rn.M.T.u32", "T = S", by_lane<cast<F, uint32_t>>, kFromWord},
          {"cvt.rn.M.T.s16", "T = S", by_lane<cast<F, int16_t>>, kSfuOp},
          {"cvt.rn.M.T.u16", "T = S", by_lane<cast<F, uint16_t>>, kSfuOp},
          {"cvt.rn.M.T.s64", "T = S", by_lane<cast<F, int64_t>>, kSfuOp},
          {"cvt.rn.M.T.u64", "T = S", by_lane<cast<F, uint64_t>>, kSfuOp},
          {"cvt.IRND.M.sat?.s32.T", "T = S", by_lane<to_integer<int32_t, F>>, kSfuOp},
          {"cvt.IRND.M.sat?.u32.T", "T = S", by_lane<to_integer<uint32_t, F>>, kSfuOp},
          {"cvt.IRND.M.sat?.s64.T", "T = S", by_lane<to_integer<int64_t, F>>, kSfuOp},
          {"cvt.IRND.M.sat?.u64.T", "T = S", by_lane<to_integer<uint64_t, F>>, kSfuOp},
          {"cvt.IRND.M.sat?.T.T", "T = S", by_lane<kModified<to_integral<F>>>, kSfuOp},
      },
      type, ftz);
}

/// `modifiers` are those that `type`, which is stored in a word, allows besides the rounding.
void add_word_float_with_integers(FormTable& table, const char* type, const char* modifiers) {
  table.add(
      {
          {"cvt.RND.M.T.u8|s8|u16|s16|u32|s32", "T = S", kWordFromWord, kSfuOp},
          {"cvt.RND.M.T.u64|s64", "T = S", kWordFromWide, kSfuOp},
          {"cvt.IRND.M.u8|s8|u16|s16|u32|s32.T", "T = S", kWordFromWord, kSfuOp},
          {"cvt.IRND.M.u64|s64.T", "T = S", kWideFromWord, kSfuOp},
          {"cvt.IRND.M.T.T", "T = S", kWordFromWord, kSfuOp},
      },
      type, modifiers);
}

void add_double_with_integers(FormTable& table) {
  table.add(
      {
          {"cvt.RND.sat?.f64.T", "T = S", kWideFromWord, kSfuOp},
          {"cvt.RND.sat?.f64.u64|s64", "T = S", kWideFromWide, kSfuOp},
          {"cvt.IRND.sat?.T.f64", "T = S", kWordFromWide, kSfuOp},
      },
      "u8|s8|u16|s16|u32|s32");
}

void add_float_to_float(FormTable& table) {
  table.add({
      {"cvt.ftz?.f64.f32", "T = S", by_lane<widen>, kSfuOp},
      {"cvt.rn.ftz?.f32.f64", "T = S", by_lane<narrow>, kSfuOp},
      {"cvt.ftz?.sat?.f32.f32", "T = S", by_lane<kModified<same>>, kFp32Op},
      {"cvt.f32.f16", "T = S", by_lane<from_half<F16>>, kFp16Op},
      {"cvt.f32.bf16", "T = S", by_lane<from_half<Bf16>>, kAluOp},
      {"cvt.rn.f16.f32", "T = S", by_lane<F16::narrow>, kAluOp},
      {"cvt.rn.bf16.f32", "T = S", by_lane<Bf16::narrow>, kAluOp},
      {"cvt.rn.f16x2.f32", "T = S S", by_lane<to_halves<F16>>, kAluOp},
      {"cvt.rn.bf16x2.f32", "T = S S", by_lane<to_halves<Bf16>>, kAluOp},

      {"cvt.sat?.f64.f64", "T = S", kWideFromWide, kFp64Op},
      {"cvt.ftz?.sat.f64.f32", "T = S", kWideFromWord, kSfuOp},
      {"cvt.sat?.f64.f16", "T = S", kWideFromWord, kSfuOp},
      {"cvt.RND?.f64.bf16", "T = S", kWideFromWord, kSfuOp},
      {"cvt.RND.ftz?.sat?.f32.f64", "T = S", kWordFromWide, kSfuOp},
      {"cvt.ftz?.sat?.f32.f16", "T = S", kWordFromWord, kFp16Op},
      {"cvt.RND?.ftz?.f32.bf16", "T = S", kWordFromWord, kFp32Op},
      {"cvt.RND.sat?.f16.f64", "T = S", kWordFromWide, kSfuOp},
      {"cvt.RND.ftz?.sat?.f16.f32", "T = S", kWordFromWord, kSfuOp},
      {"cvt.sat?.f16.f16", "T = S", kWordFromWord, kFp16Op},
      {"cvt.RND?.f16.bf16", "T = S", kWordFromWord, kSfuOp},
      {"cvt.RND.bf16.f64", "T = S", kWordFromWide, kSfuOp},
      {"cvt.RND.ftz?.bf16.f32", "T = S", kWordFromWord, kSfuOp},
      {"cvt.RND?.bf16.f16", "T = S", kWordFromWord, kSfuOp},
      {"cvt.bf16.bf16", "T = S", kWordFromWord, kFp16Op},

      {"cvt.rn|rz.relu?.satfinite?.f16|bf16|tf32.f32", "T = S", kWordFromWord, kAluOp},
      {"cvt.rna.satfinite?.tf32.f32", "T = S", kWordFromWord, chain(spec::Pipe::kAlu, 3)},
      {"cvt.rn|rz.relu?.satfinite?.f16x2|bf16x2.f32", "T = S S", by_lane<two_into_pair>, kAluOp},
      {"cvt.rn.satfinite.relu?.e4m3x2|e5m2x2.f32", "T = S S", by_lane<two_into_pair>, kAluOp},
      {"cvt.rn.satfinite.relu?.e4m3x2|e5m2x2.f16x2", "T = S", by_lane<pair_into_pair>, kAluOp},
      {"cvt.rn.relu?.f16x2.e4m3x2|e5m2x2", "T = S", by_lane<pair_into_pair>, kAluOp},
  });
}

}  // namespace
}  // namespace convert

void add_convert_forms(FormTable& table) {
  convert::add_integer_to_integer(table);
  convert::add_common_forms_with_integers<float>(table, "f32", "ftz?");
  convert::add_common_forms_with_integers<double>(table, "f64", "");
  convert::add_float_to_float(table);
  convert::add_word_float_with_integers(table, "f32", "ftz?.sat?");
  convert::add_word_float_with_integers(table, "f16", "sat?");
  convert::add_word_float_with_integers(table, "bf16", "");
  convert::add_double_with_integers(table);
}

}  // namespace warpwise::alu
