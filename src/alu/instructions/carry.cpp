// Extended precision: add, subtract and multiply-add through the carry flag.

#include "alu/form.h"
#include "alu/instructions/integer.h"

namespace warpwise::alu {
namespace {

template <typename T>
using WithCarry = std::pair<T, bool>;

template <typename U>
WithCarry<U> addc_cc(U a, U b, bool carry) {
  const auto sum = static_cast<integer::Wide<U>>(a) + b + carry;
  return {static_cast<U>(sum), sum >> (8 * sizeof(U)) != 0};
}

/// The GPU subtracts by adding the complement, so its flag is the opposite of the manual's borrow.
/// That shows only in a chain that mixes additions and subtractions.
template <typename U>
WithCarry<U> subc_cc(U a, U b, bool carry) {
  return addc_cc(a, ~b, carry);
}

template <typename T>
WithCarry<Stored<T>> madc_cc(T a, T b, Stored<T> c, bool carry, Mode mode) {
  const T product = mode.has(Mode::kHigh) ? integer::mul_hi(a, b) : integer::mul_lo(a, b);
  return addc_cc(to_stored(product), c, carry);
}

template <typename U>
WithCarry<U> add_cc(U a, U b) {
  return addc_cc(a, b, false);
}

template <typename U>
WithCarry<U> sub_cc(U a, U b) {
  return subc_cc(a, b, true);
}

template <typename T>
WithCarry<Stored<T>> mad_cc(T a, T b, Stored<T> c, Mode mode) {
  return madc_cc(a, b, c, false, mode);
}

template <typename U>
U addc(U a, U b, bool carry) {
  return addc_cc(a, b, carry).first;
}

template <typename U>
U subc(U a, U b, bool carry) {
  return subc_cc(a, b, carry).first;
}

template <typename T>
Stored<T> madc(T a, T b, Stored<T> c, bool carry, Mode mode) {
  return madc_cc(a, b, c, carry, mode).first;
}

template <typename T>
void add_forms_of(FormTable& table) {
  using U = Stored<T>;
  constexpr Cost kAdd = by_width<T>(kAluOp, chain(spec::Pipe::kAlu, 2));
  constexpr Cost kMad = by_width<T>(kImadOp, {spec::Pipe::kImad, 8, 4, 5});
  table.add(
      {
          {"add.cc.T", "T cc = T T", by_lane<add_cc<U>>, kAdd},
          {"addc.T", "T = T T cc", by_lane<addc<U>>, kAdd},
          {"addc.cc.T", "T cc = T T cc", by_lane<addc_cc<U>>, kAdd},
          {"sub.cc.T", "T cc = T T", by_lane<sub_cc<U>>, kAdd},
          {"subc.T", "T = T T cc", by_lane<subc<U>>, kAdd},
          {"subc.cc.T", "T cc = T T cc", by_lane<subc_cc<U>>, kAdd},
          {"mad.lo|hi.cc.T", "T cc = T T T", by_lane<mad_cc<T>>, kMad},
          {"madc.lo|hi.T", "T = T T T cc", by_lane<madc<T>>, kMad},
          {"madc.lo|hi.cc.T", "T cc = T T T cc", by_lane<madc_cc<T>>, kMad},
      },
      integer_name<T>());
}

}  // namespace

void add_carry_forms(FormTable& table) {
  add_forms_of<uint32_t>(table);
  add_forms_of<int32_t>(table);
  add_forms_of<uint64_t>(table);
  add_forms_of<int64_t>(table);
}

}  // namespace warpwise::alu
