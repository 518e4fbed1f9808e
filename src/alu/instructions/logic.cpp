#include "alu/instructions/logic.h"

#include <array>

#include "alu/form.h"
#include "alu/instructions/predicate.h"

namespace warpwise::alu {
namespace logic {
namespace {

template <typename U>
U cnot(U a) {
  return a == 0 ? 1 : 0;
}

std::pair<uint32_t, bool> lop3_and_test(uint32_t a, uint32_t b, uint32_t c, uint32_t table, bool q,
                                        Mode mode) {
  const uint32_t result = lop3(a, b, c, table);
  return {result, combine(result != 0, q, mode)};
}

uint32_t prmt_preset(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  static constexpr std::array<std::array<uint16_t, 4>, 6> kSelectors = {{
      {0x3210, 0x4321, 0x5432, 0x6543},  // kF4e
      {0x5670, 0x6701, 0x7012, 0x0123},  // kB4e
      {0x0000, 0x1111, 0x2222, 0x3333},  // kRc8
      {0x3210, 0x3211, 0x3222, 0x3333},  // kEcl
      {0x0000, 0x1110, 0x2210, 0x3210},  // kEcr
      {0x1010, 0x3232, 0x1010, 0x3232},  // kRc16
  }};
  return prmt(a, b, kSelectors[mode.variant()][c & 3]);
}

template <typename U>
void add_forms_of(FormTable& table, const char* type) {
  table.add(
      {
          {"and.T", "T = T T", by_lane<bit_and<U>>, kAluOpPerWord<U>},
          {"or.T", "T = T T", by_lane<bit_or<U>>, kAluOpPerWord<U>},
          {"xor.T", "T = T T", by_lane<bit_xor<U>>, kAluOpPerWord<U>},
          {"not.T", "T = T", by_lane<bit_not<U>>, kAluOpPerWord<U>},
          {"cnot.T", "T = T", by_lane<cnot<U>>, chain(spec::Pipe::kAlu, 2)},
          {"shl.T", "T = T u32", by_lane<shl<U>>, kAluOpPerWord<U>},
      },
      type);
}

void add_other_forms(FormTable& table) {
  table.add({
      {"and.pred", "T = T T", kAndPredicates, kAluOp},
      {"or.pred", "T = T T", kOrPredicates, kAluOp},
      {"xor.pred", "T = T T", kXorPredicates, kAluOp},
      {"not.pred", "T = T", kNotPredicate, kAluOp},
      {"mov.pred", "T = T", kMovePredicate, kAluOp},
      {"shr.u32|b32", "T = T u32", by_lane<shr<uint32_t>>, kAluOp},
      {"shr.s32", "T = T u32", by_lane<shr<int32_t>>, kAluOp},
      {"shr.u64|b64", "T = T u32", by_lane<shr<uint64_t>>, kAluOpPerWord<uint64_t>},
      {"shr.s64", "T = T u32", by_lane<shr<int64_t>>, kAluOpPerWord<int64_t>},
      {"shr.u16|b16", "T = T u32", by_lane<shr<uint16_t>>, kAluOp},
      {"shr.s16", "T = T u32", by_lane<shr<int16_t>>, kAluOp},
      {"shf.l.clamp|wrap.b32", "T = T T u32", by_lane<shf_left>, kAluOp},
      {"shf.r.clamp|wrap.b32", "T = T T u32", by_lane<shf_right>, kAluOp},
      {"lop3.b32", "T = T T T T", by_lane<lop3>, kAluOp},
      {"lop3.and|or.b32", "T pred = T T T T pred", by_lane<lop3_and_test>, kAluOp},
      {"prmt.b32", "T = T T T", by_lane<prmt>, kAluOp},
      {"prmt.b32.f4e|b4e|rc8|ecl|ecr|rc16", "T = T T T", by_lane<prmt_preset>, kAluOp},
  });
}

}  // namespace
}  // namespace logic

void add_logic_forms(FormTable& table) {
  logic::add_forms_of<uint32_t>(table, "b32");
  logic::add_forms_of<uint64_t>(table, "b64");
  logic::add_forms_of<uint16_t>(table, "b16");
  logic::add_other_forms(table);
}

}  // namespace warpwise::alu
