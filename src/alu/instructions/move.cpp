// Moves, selections and the packing of vectors.

#include "alu/instructions/move.h"

#include "alu/float_math.h"
#include "alu/form.h"

namespace warpwise::alu {
namespace move {
namespace {

template <typename T>
T slct_integer(T a, T b, int32_t c) {
  return c >= 0 ? a : b;
}

template <typename T>
T slct_float(T a, T b, float c, Mode mode) {
  return flush(c, mode) >= 0 ? a : b;
}

template <typename Whole, typename Half, typename Part>
Whole pack4(Part a, Part b, Part c, Part d) {
  return pack2<Whole>(pack2<Half>(a, b), pack2<Half>(c, d));
}

template <typename Whole, typename Half, typename Part>
std::array<Part, 4> unpack4(Whole whole) {
  const auto [low, high] = unpack2<Whole, Half>(whole);
  const auto [a, b] = unpack2<Half, Part>(low);
  const auto [c, d] = unpack2<Half, Part>(high);
  return {a, b, c, d};
}

template <typename T>
void add_forms_of(FormTable& table, const char* types) {
  constexpr Cost kSelect{spec::Pipe::kAlu, 1 + kAluOpPerWord<T>.operations,
                         1 + kAluOpPerWord<T>.operations, 2};
  table.add(
      {
          {"mov.T", "T = T", by_lane<mov<T>>, kAluOpPerWord<T>},
          {"selp.T", "T = T T pred", by_lane<selp<T>>, kAluOpPerWord<T>},
          {"slct.T.s32", "T = T T S", by_lane<slct_integer<T>>, kSelect},
          {"slct.ftz?.T.f32", "T = T T S", by_lane<slct_float<T>>, kSelect},
      },
      types);
}

void add_other_forms(FormTable& table) {
  constexpr Cost kTwo{spec::Pipe::kAlu, 2, 2, 1};
  constexpr Cost kFour{spec::Pipe::kAlu, 4, 4, 1};
  table.add({
      // PTX has no such moves in its text, but lowering may copy a register of any type.
      {"mov.f16|bf16", "T = T", by_lane<mov<uint16_t>>, kAluOp},
      {"mov.f16x2|bf16x2", "T = T", by_lane<mov<uint32_t>>, kAluOp},
      {"mov.b8|u8", "T = T", by_lane<mov<uint8_t>>, kAluOp},
      {"mov.s8", "T = T", by_lane<mov<int8_t>>, kAluOp},
      {"pack.b64.b32", "T = S S", by_lane<pack2<uint64_t, uint32_t>>, kAluOp},
      {"pack.b32.b16", "T = S S", by_lane<pack2<uint32_t, uint16_t>>, kAluOp},
      {"pack.b16.b8", "T = S S", by_lane<pack2<uint16_t, uint8_t>>, kAluOp},
      {"pack.b64.b16", "T = S S S S", by_lane<pack4<uint64_t, uint32_t, uint16_t>>, kTwo},
      {"pack.b32.b8",
       "T = S S S S",
       by_lane<pack4<uint32_t, uint16_t, uint8_t>>,
       {spec::Pipe::kAlu, 3, 3, 2}},
      {"unpack.b64.b32", "S S = T", by_lane<unpack2<uint64_t, uint32_t>>, kAluOp},
      {"unpack.b32.b16", "S S = T", by_lane<unpack2<uint32_t, uint16_t>>, kAluOp},
      {"unpack.b16.b8", "S S = T", by_lane<unpack2<uint16_t, uint8_t>>, kTwo},
      {"unpack.b64.b16", "S S S S = T", by_lane<unpack4<uint64_t, uint32_t, uint16_t>>, kTwo},
      {"unpack.b32.b8", "S S S S = T", by_lane<unpack4<uint32_t, uint16_t, uint8_t>>, kFour},
  });
}

}  // namespace
}  // namespace move

void add_move_forms(FormTable& table) {
  move::add_forms_of<uint32_t>(table, "b32|u32|s32|f32");
  move::add_forms_of<uint64_t>(table, "b64|u64|s64|f64");
  move::add_forms_of<uint16_t>(table, "b16|u16");
  move::add_forms_of<int16_t>(table, "s16");
  move::add_other_forms(table);
}

}  // namespace warpwise::alu
