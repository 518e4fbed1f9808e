#include "alu/instructions/bit_field.h"

#include <bit>

#include "alu/form.h"

namespace warpwise::alu {
namespace bit_field {
namespace {

using enum spec::Pipe;

constexpr uint32_t kNotFound = ~uint32_t{0};

template <typename U>
uint32_t popc(U a) {
  return count_bits(a);
}

template <typename U>
uint32_t clz(U a) {
  return static_cast<uint32_t>(std::countl_zero(a));
}

template <typename T>
uint32_t bfind(T a, Mode mode) {
  const Stored<T> bits = std::cmp_less(a, 0) ? ~to_stored(a) : to_stored(a);
  if (bits == 0) return kNotFound;
  return mode.has(Mode::kShiftAmount) ? clz(bits) : kBits<T> - 1 - clz(bits);
}

template <typename U>
U brev(U a) {
  // Swaps the halves, then the halves of each half, down to single bits.
  U low_halves = ~U{0};
  for (uint32_t width = kBits<U> / 2; width > 0; width /= 2) {
    low_halves ^= low_halves << width;
    a = (a >> width & low_halves) | (a & low_halves) << width;
  }
  return a;
}

uint32_t fns(uint32_t mask, uint32_t base, int32_t offset) {
  if (offset == 0) return (logic::shr(mask, base) & 1) != 0 ? base : kNotFound;
  const int32_t step = offset > 0 ? 1 : -1;
  for (uint32_t position = base; position < 32; position += to_stored(step)) {
    if ((mask >> position & 1) != 0) offset -= step;
    if (offset == 0) return position;
  }
  return kNotFound;
}

template <typename T>
T szext(T a, uint32_t bits, Mode mode) {
  return bfe(a, 0, logic::clamp_or_wrap(bits, mode));
}

uint32_t bmsk(uint32_t position, uint32_t width, Mode mode) {
  return logic::shl(low_bits<uint32_t>(logic::clamp_or_wrap(width, mode)),
                    logic::clamp_or_wrap(position, mode));
}

template <typename U>
void add_untyped_forms(FormTable& table, const char* type) {
  table.add(
      {
          {"popc.T", "u32 = T", by_lane<popc<U>>, by_width<U>(kSfuOp, {kSfu, 3, 2, 1})},
          {"clz.T", "u32 = T", by_lane<clz<U>>, by_width<U>({kSfu, 2, 1, 1}, {kSfu, 5, 1, 2})},
          {"brev.T", "T = T", by_lane<brev<U>>, by_width<U>(kSfuOp, {kSfu, 2, 2, 1})},
          {"bfi.T", "T = T T u32 u32", by_lane<bfi<U>>,
           by_width<U>(chain(kAlu, 2), {kAlu, 8, 8, 4})},
      },
      type);
}

template <typename T>
void add_typed_forms(FormTable& table) {
  table.add(
      {
          {"bfind.shiftamt?.T", "u32 = T", by_lane<bfind<T>>, by_width<T>(kSfuOp, {kSfu, 5, 2, 2})},
          {"bfe.T", "T = T u32 u32", by_lane<bfe<T>>, by_width<T>(chain(kAlu, 2), {kAlu, 4, 4, 2})},
      },
      integer_name<T>());
}

void add_word_forms(FormTable& table) {
  table.add({
      {"fns.b32", "T = T u32 s32", by_lane<fns>, {kSfu, 48, 5, 12}},
      {"szext.clamp|wrap.u32", "T = T u32", by_lane<szext<uint32_t>>, kAluOp},
      {"szext.clamp|wrap.s32", "T = T u32", by_lane<szext<int32_t>>, kAluOp},
      {"bmsk.clamp|wrap.b32", "T = T T", by_lane<bmsk>, kAluOp},
  });
}

}  // namespace
}  // namespace bit_field

void add_bit_field_forms(FormTable& table) {
  bit_field::add_untyped_forms<uint32_t>(table, "b32");
  bit_field::add_untyped_forms<uint64_t>(table, "b64");
  bit_field::add_typed_forms<uint32_t>(table);
  bit_field::add_typed_forms<int32_t>(table);
  bit_field::add_typed_forms<uint64_t>(table);
  bit_field::add_typed_forms<int64_t>(table);
  bit_field::add_word_forms(table);
}

}  // namespace warpwise::alu
