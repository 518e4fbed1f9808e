// Words as two halves or four bytes: the x2 types, dot products and the SIMD video instructions.

#include "alu/instructions/packed_integer.h"

#include "alu/form.h"
#include "alu/instructions/compare.h"
#include "alu/instructions/integer.h"

namespace warpwise::alu {
namespace {

using integer::max;
using integer::min;
using packed::element;

template <auto Operation>
uint32_t on_halves(uint32_t a, uint32_t b, Mode mode) {
  const auto half = [=](unsigned index) {
    const int32_t result =
        Operation(element<16>(a, index, mode.type()), element<16>(b, index, mode.type()));
    return to_stored(mode.has(Mode::kRelu) ? max(result, 0) : result) & 0xFFFF;
  };
  return half(0) | half(1) << 16;
}

int32_t average(int32_t a, int32_t b) { return (a + b + (a + b >= 0 ? 1 : 0)) >> 1; }
int32_t absolute_difference(int32_t a, int32_t b) { return integer::abs(a - b); }

/// Packs the elements that `result_at` gives or, with .add, adds them to `c`.
template <unsigned kWidth, typename ResultAt>
uint32_t merge_or_accumulate(uint32_t c, Mode mode, ResultAt result_at) {
  uint32_t packed = 0;
  for (unsigned i = 0; i < 32 / kWidth; ++i) {
    const uint32_t result = to_stored(result_at(i));
    c += result;
    packed |= result % (1U << kWidth) << (kWidth * i);
  }
  return mode.has(Mode::kAccumulate) ? c : packed;
}

template <unsigned kWidth, auto Operation>
uint32_t video(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  const int32_t lowest = mode.type(0).kind == Kind::kSigned ? -(1 << (kWidth - 1)) : 0;
  const int32_t highest = lowest + (1 << kWidth) - 1;
  return merge_or_accumulate<kWidth>(c, mode, [=](unsigned i) {
    const int32_t result =
        Operation(element<kWidth>(a, i, mode.type(1)), element<kWidth>(b, i, mode.type(2)));
    return mode.has(Mode::kSat) ? min(max(result, lowest), highest) : result;
  });
}

template <unsigned kWidth>
uint32_t video_set(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  return merge_or_accumulate<kWidth>(c, mode, [=](unsigned i) {
    return compare::holds(element<kWidth>(a, i, mode.type(0)), element<kWidth>(b, i, mode.type(1)),
                          mode)
               ? 1
               : 0;
  });
}

void add_video_forms(FormTable& table) {
  // Only vabsdiff4 is still a machine instruction. The others are bit tricks.
  constexpr Cost kHalves{spec::Pipe::kAlu, 4, 4, 3};
  constexpr Cost kBytes{spec::Pipe::kAlu, 5, 5, 3};
  constexpr const char* kOperands = "b32 = b32 b32 b32";
  table.add(
      {
          {"vadd2.T.T.T.M", kOperands, by_lane<video<16, integer::add<int32_t>>>, kHalves},
          {"vsub2.T.T.T.M", kOperands, by_lane<video<16, integer::sub<int32_t>>>, kHalves},
          {"vavrg2.T.T.T.M", kOperands, by_lane<video<16, average>>, kHalves},
          {"vabsdiff2.T.T.T.M", kOperands, by_lane<video<16, absolute_difference>>, kHalves},
          {"vmin2.T.T.T.M", kOperands, by_lane<video<16, min<int32_t>>>, kHalves},
          {"vmax2.T.T.T.M", kOperands, by_lane<video<16, max<int32_t>>>, kHalves},
          {"vset2.T.T.eq|ne|lt|le|gt|ge.add?", kOperands, by_lane<video_set<16>>, kHalves},
          {"vadd4.T.T.T.M", kOperands, by_lane<video<8, integer::add<int32_t>>>, kBytes},
          {"vsub4.T.T.T.M", kOperands, by_lane<video<8, integer::sub<int32_t>>>, kBytes},
          {"vavrg4.T.T.T.M", kOperands, by_lane<video<8, average>>, kBytes},
          {"vabsdiff4.T.T.T.M", kOperands, by_lane<video<8, absolute_difference>>, kAluOp},
          {"vmin4.T.T.T.M", kOperands, by_lane<video<8, min<int32_t>>>, kBytes},
          {"vmax4.T.T.T.M", kOperands, by_lane<video<8, max<int32_t>>>, kBytes},
          {"vset4.T.T.eq|ne|lt|le|gt|ge.add?", kOperands, by_lane<video_set<8>>, kBytes},
      },
      "u32|s32", "sat|add?");
}

}  // namespace

void add_packed_integer_forms(FormTable& table) {
  table.add({
      {"add.u16x2|s16x2", "T = T T", by_lane<on_halves<integer::add<int32_t>>>, kAluOp},
      {"min.u16x2", "T = T T", by_lane<on_halves<min<int32_t>>>, kAluOp},
      {"max.u16x2", "T = T T", by_lane<on_halves<max<int32_t>>>, kAluOp},
      {"min.relu?.s16x2", "T = T T", by_lane<on_halves<min<int32_t>>>, kAluOp},
      {"max.relu?.s16x2", "T = T T", by_lane<on_halves<max<int32_t>>>, kAluOp},
      {"dp4a.u32|s32.u32|s32", "b32 = T S b32", by_lane<packed::dot_product<8>>, kImadOp},
      {"dp2a.lo|hi.u32|s32.u32|s32", "b32 = T S b32", by_lane<packed::dot_product<16>>, kImadOp},
  });
  add_video_forms(table);
}

}  // namespace warpwise::alu
