// The scalar video instructions, on whole words. Lowering selects the parts of their operands.

#include <algorithm>

#include "alu/form.h"
#include "alu/instructions/compare.h"

namespace warpwise::alu {
namespace scalar_video {
namespace {

/// Wide enough for any intermediate result: a shift or a product can need 65 bits.
using Exact = __int128_t;
using Primary = Exact (*)(Exact a, Exact b, Mode mode);

Exact extend(uint32_t word, bool is_signed) {
  return is_signed ? Exact{static_cast<int32_t>(word)} : Exact{word};
}

Exact saturate_word(Exact value, bool is_signed, Mode mode) {
  if (!mode.has(Mode::kSat)) return value;
  return is_signed ? std::clamp<Exact>(value, INT32_MIN, INT32_MAX)
                   : std::clamp<Exact>(value, 0, UINT32_MAX);
}

bool is_signed_at(unsigned position, Mode mode) {
  return mode.type(position).kind == Kind::kSigned;
}

Exact sum(Exact a, Exact b, Mode /*mode*/) { return a + b; }
Exact difference(Exact a, Exact b, Mode /*mode*/) { return a - b; }
Exact distance(Exact a, Exact b, Mode /*mode*/) { return a < b ? b - a : a - b; }
Exact smaller(Exact a, Exact b, Mode /*mode*/) { return std::min(a, b); }
Exact larger(Exact a, Exact b, Mode /*mode*/) { return std::max(a, b); }

Exact shift_amount(Exact b, Mode mode) {
  return mode.has(Mode::kClamp) ? std::min<Exact>(b, 32) : b % 32;
}

Exact left(Exact a, Exact b, Mode mode) { return a << shift_amount(b, mode); }
Exact right(Exact a, Exact b, Mode mode) { return a >> shift_amount(b, mode); }

template <Primary Operation>
struct Arithmetic {
  static Exact result(uint32_t a, uint32_t b, Mode mode) {
    const Exact exact =
        Operation(extend(a, is_signed_at(1, mode)), extend(b, is_signed_at(2, mode)), mode);
    return saturate_word(exact, is_signed_at(0, mode), mode);
  }
  static Exact third(uint32_t c, Mode mode) { return extend(c, is_signed_at(0, mode)); }
};

struct Comparison {
  static Exact result(uint32_t a, uint32_t b, Mode mode) {
    return compare::holds(static_cast<int64_t>(extend(a, is_signed_at(0, mode))),
                          static_cast<int64_t>(extend(b, is_signed_at(1, mode))), mode)
               ? 1
               : 0;
  }
  static Exact third(uint32_t c, Mode /*mode*/) { return c; }
};

template <typename First>
uint32_t alone(uint32_t a, uint32_t b, Mode mode) {
  return static_cast<uint32_t>(First::result(a, b, mode));
}

template <typename First, Primary Second>
uint32_t followed_by(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  return static_cast<uint32_t>(Second(First::result(a, b, mode), First::third(c, mode), mode));
}

enum class Adjustment : uint8_t { kNone, kPlusOne, kNegatedProduct, kNegatedAddend };

/// The result's sign follows from the sources, whatever its type says.
template <Adjustment kAdjustment>
uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  constexpr bool kNegatesProduct = kAdjustment == Adjustment::kNegatedProduct;
  constexpr bool kNegatesAddend = kAdjustment == Adjustment::kNegatedAddend;
  const bool is_signed =
      is_signed_at(1, mode) || is_signed_at(2, mode) || kNegatesProduct || kNegatesAddend;
  const Exact product = extend(a, is_signed_at(1, mode)) * extend(b, is_signed_at(2, mode));
  const Exact addend = extend(c, is_signed);
  const Exact exact = (kNegatesProduct ? -product : product) + (kNegatesAddend ? -addend : addend) +
                      (kAdjustment == Adjustment::kPlusOne ? 1 : 0);
  return static_cast<uint32_t>(saturate_word(exact >> mode.variant(), is_signed, mode));
}

// None of these is a machine instruction since Volta. The counts are those of ptxas 13.0 for sm_90,
// to within two or three operations.
constexpr uint8_t kSaturation = 7;

constexpr Cost emulated(unsigned operations) {
  const auto count = static_cast<uint8_t>(operations);
  return {spec::Pipe::kAlu, count, count, static_cast<uint8_t>((count + 1) / 2)};
}

/// `syntax` has the part M for the secondary operation.
template <typename First>
void add_with_secondaries(FormTable& table, const char* syntax, unsigned operations) {
  constexpr const char* kTypes = "u32|s32";
  constexpr const char* kThree = "b32 = b32 b32 b32";
  table.add({{syntax, "b32 = b32 b32", by_lane<alone<First>>, emulated(operations)}}, kTypes);
  table.add({{syntax, kThree, by_lane<followed_by<First, sum>>, emulated(operations + 2)}}, kTypes,
            "add");
  table.add({{syntax, kThree, by_lane<followed_by<First, smaller>>, emulated(operations + 6)}},
            kTypes, "min");
  table.add({{syntax, kThree, by_lane<followed_by<First, larger>>, emulated(operations + 6)}},
            kTypes, "max");
}

template <Primary Operation>
void add_arithmetic(FormTable& table, const char* plain, const char* saturating,
                    unsigned operations) {
  add_with_secondaries<Arithmetic<Operation>>(table, plain, operations);
  add_with_secondaries<Arithmetic<Operation>>(table, saturating, operations + kSaturation);
}

template <Adjustment kAdjustment>
void add_multiply_add(FormTable& table, const char* modifier, unsigned operations) {
  constexpr const char* kOperands = "b32 = b32 b32 b32";
  constexpr Handler kHandler = by_lane<multiply_add<kAdjustment>>;
  table.add(
      {
          {"vmad.T.T.T.M", kOperands, kHandler, emulated(operations)},
          {"vmad.T.T.T.M.shr7|shr15", kOperands, kHandler, emulated(operations + 2)},
          {"vmad.T.T.T.M.sat.shr7|shr15?", kOperands, kHandler, emulated(operations + kSaturation)},
      },
      "u32|s32", modifier);
}

void add_forms(FormTable& table) {
  add_arithmetic<sum>(table, "vadd.T.T.T.M", "vadd.T.T.T.sat.M", 2);
  add_arithmetic<difference>(table, "vsub.T.T.T.M", "vsub.T.T.T.sat.M", 2);
  add_arithmetic<distance>(table, "vabsdiff.T.T.T.M", "vabsdiff.T.T.T.sat.M", 5);
  add_arithmetic<smaller>(table, "vmin.T.T.T.M", "vmin.T.T.T.sat.M", 5);
  add_arithmetic<larger>(table, "vmax.T.T.T.M", "vmax.T.T.T.sat.M", 5);
  add_arithmetic<left>(table, "vshl.T.T.u32.clamp|wrap.M", "vshl.T.T.u32.sat.clamp|wrap.M", 5);
  add_arithmetic<right>(table, "vshr.T.T.u32.clamp|wrap.M", "vshr.T.T.u32.sat.clamp|wrap.M", 5);
  add_with_secondaries<Comparison>(table, "vset.T.T.eq|ne|lt|le|gt|ge.M", 7);
  add_multiply_add<Adjustment::kNone>(table, "", 3);
  add_multiply_add<Adjustment::kPlusOne>(table, "po", 4);
  add_multiply_add<Adjustment::kNegatedProduct>(table, "minus_ab", 5);
  add_multiply_add<Adjustment::kNegatedAddend>(table, "minus_c", 5);
}

}  // namespace
}  // namespace scalar_video

void add_scalar_video_forms(FormTable& table) { scalar_video::add_forms(table); }

}  // namespace warpwise::alu
