#include "alu/instructions/integer.h"

#include <limits>

#include "alu/form.h"

namespace warpwise::alu {
namespace integer {
namespace {

using enum spec::Pipe;

int32_t saturate(int64_t value) {
  using Limits = std::numeric_limits<int32_t>;
  return static_cast<int32_t>(min<int64_t>(max<int64_t>(value, Limits::min()), Limits::max()));
}

int32_t add_sat(int32_t a, int32_t b) { return saturate(int64_t{a} + b); }
int32_t sub_sat(int32_t a, int32_t b) { return saturate(int64_t{a} - b); }
int32_t mad_hi_sat(int32_t a, int32_t b, int32_t c) { return add_sat(mul_hi(a, b), c); }
int32_t min_relu(int32_t a, int32_t b) { return max(min(a, b), 0); }
int32_t max_relu(int32_t a, int32_t b) { return max(max(a, b), 0); }

template <typename T>
T sad(T a, T b, T c) {
  return add(c, sub(max(a, b), min(a, b)));
}

template <typename T>
T mul24(T a, T b, Mode mode) {
  const Wide<T> product = mul_wide<T>(a << 8 >> 8, b << 8 >> 8);
  return static_cast<T>(mode.has(Mode::kHigh) ? product >> 16 : product);
}

template <typename T>
T mad24(T a, T b, T c, Mode mode) {
  return add(mul24(a, b, mode), c);
}

int32_t mad24_sat(int32_t a, int32_t b, int32_t c, Mode mode) {
  return add_sat(mul24(a, b, mode), c);
}

// Division goes through a reciprocal: two conversions and an approximation, then corrections.
// For 64 bits it is a subroutine. NVVM itself branches to a 32-bit division for small values.
template <typename T>
constexpr Cost divide_cost(uint8_t unsigned_word, uint8_t signed_word) {
  if (sizeof(T) == 8) return {kSfu, std::is_signed_v<T> ? 85 : 68, 3, 14};
  return {kSfu, std::is_signed_v<T> ? signed_word : unsigned_word, 3, 6};
}

template <typename T>
void add_forms_of_every_type(FormTable& table) {
  using Bits = Signless<T>;
  constexpr Cost kAdd = by_width<T>(kAluOp, chain(kAlu, 2));
  constexpr Cost kLow = by_width<T>(kImadOp, {kImad, 4, 3, 3});
  constexpr Cost kHigh =
      by_width<T>(kImadOp, std::is_signed_v<T> ? Cost{kImad, 17, 8, 8} : Cost{kImad, 7, 4, 5});
  constexpr Cost kExtreme = by_width<T>(kAluOp, {kAlu, 4, 4, 3});
  table.add(
      {
          {"add.T", "T = T T", by_lane<add<Bits>>, kAdd},
          {"sub.T", "T = T T", by_lane<sub<Bits>>, kAdd},
          {"mul.lo.T", "T = T T", by_lane<mul_lo<Bits>>, kLow},
          {"mul.hi.T", "T = T T", by_lane<mul_hi<T>>, kHigh},
          {"mad.lo.T", "T = T T T", by_lane<mad_lo<Bits>>, kLow},
          {"mad.hi.T", "T = T T T", by_lane<mad_hi<T>>, kHigh},
          {"sad.T", "T = T T T", by_lane<sad<T>>, by_width<T>(kAluOp, {kAlu, 10, 10, 5})},
          {"div.T", "T = T T", by_lane<div<T>>, divide_cost<T>(18, 24)},
          {"rem.T", "T = T T", by_lane<rem<T>>, divide_cost<T>(17, 22)},
          {"min.T", "T = T T", by_lane<min<T>>, kExtreme},
          {"max.T", "T = T T", by_lane<max<T>>, kExtreme},
      },
      integer_name<T>());
  if constexpr (sizeof(T) < 8) {
    table.add(
        {
            {"mul.wide.T", "W = T T", by_lane<mul_wide<T>>, kImadOp},
            {"mad.wide.T", "W = T T W", by_lane<mad_wide<T>>, kImadOp},
        },
        integer_name<T>());
  }
  if constexpr (std::is_signed_v<T>) {
    table.add(
        {
            {"neg.T", "T = T", by_lane<neg<T>>, kAdd},
            {"abs.T", "T = T", by_lane<abs<T>>, by_width<T>(kAluOp, {kAlu, 5, 5, 3})},
        },
        integer_name<T>());
  }
}

void add_forms_of_words(FormTable& table) {
  constexpr Cost kMul24{kImad, 3, 1, 2};
  table.add({
      {"add.sat.s32", "T = T T", by_lane<add_sat>, {kAlu, 5, 4, 4}},
      {"sub.sat.s32", "T = T T", by_lane<sub_sat>, {kAlu, 5, 4, 4}},
      {"mad.hi.sat.s32", "T = T T T", by_lane<mad_hi_sat>, {kImad, 4, 1, 4}},
      {"min.relu.s32", "T = T T", by_lane<min_relu>, kAluOp},
      {"max.relu.s32", "T = T T", by_lane<max_relu>, kAluOp},
      {"mul24.lo|hi.s32", "T = T T", by_lane<mul24<int32_t>>, kMul24},
      {"mul24.lo|hi.u32", "T = T T", by_lane<mul24<uint32_t>>, kMul24},
      {"mad24.lo|hi.s32", "T = T T T", by_lane<mad24<int32_t>>, kMul24},
      {"mad24.lo|hi.u32", "T = T T T", by_lane<mad24<uint32_t>>, kMul24},
      {"mad24.hi.sat.s32", "T = T T T", by_lane<mad24_sat>, {kImad, 7, 1, 6}},
  });
}

}  // namespace
}  // namespace integer

void add_integer_forms(FormTable& table) {
  integer::add_forms_of_every_type<int32_t>(table);
  integer::add_forms_of_every_type<uint32_t>(table);
  integer::add_forms_of_every_type<int64_t>(table);
  integer::add_forms_of_every_type<uint64_t>(table);
  integer::add_forms_of_every_type<int16_t>(table);
  integer::add_forms_of_every_type<uint16_t>(table);
  integer::add_forms_of_words(table);
}

}  // namespace warpwise::alu
