#include "alu/instructions/compare.h"

#include "alu/form.h"
#include "alu/instructions/half.h"
#include "alu/instructions/logic.h"

namespace warpwise::alu {
namespace compare {
namespace {

using logic::combine;
using Truths = std::pair<bool, bool>;

/// Compares the lowest elements of two operands of any type. The forms that need it are rare, and
/// too many to compile for each type.
bool holds_for(const ValueType& type, uint64_t a, uint64_t b, Mode mode) {
  if (type.kind == Kind::kUnsigned) return holds(type.extend(a), type.extend(b), mode);
  if (type.kind == Kind::kSigned) {
    return holds(static_cast<int64_t>(type.extend(a)), static_cast<int64_t>(type.extend(b)), mode);
  }
  const auto value_of = [&](uint64_t bits) -> double {
    const auto word = static_cast<uint32_t>(bits);
    if (type.format == kF16Format) return half::F16::widen(half::flush<half::F16>(word, mode));
    if (type.format == kBf16Format) return half::Bf16::widen(word);
    return type.bits == 32 ? flush(std::bit_cast<float>(word), mode) : std::bit_cast<double>(bits);
  };
  return holds(value_of(a), value_of(b), mode);
}

template <typename U>
bool setp(U a, U b, Mode mode) {
  return holds_for(mode.type(), a, b, mode);
}

template <typename U>
bool setp_combined(U a, U b, bool c, Mode mode) {
  return combine(setp(a, b, mode), c, mode);
}

template <typename U>
Truths setp_both(U a, U b, Mode mode) {
  const bool truth = setp(a, b, mode);
  return {truth, !truth};
}

Truths setp_halves(uint32_t a, uint32_t b, Mode mode) {
  return {setp(a, b, mode), setp(a >> 16, b >> 16, mode)};
}

template <typename U, auto SetBoth>
Truths both_combined(U a, U b, bool c, Mode mode) {
  const auto [first, second] = SetBoth(a, b, mode);
  return {combine(first, c, mode), combine(second, c, mode)};
}

/// What set writes: one in a floating-point type, and all ones in an integer type.
uint32_t encode_truth(bool truth, const ValueType& type) {
  if (!truth) return 0;
  return static_cast<uint32_t>(type.kind == Kind::kFloat ? type.format.one()
                                                         : type.extend(type.mask));
}

template <typename U>
uint32_t set_combined(U a, U b, bool c, Mode mode) {
  return encode_truth(combine(holds_for(mode.type(1), a, b, mode), c, mode), mode.type(0));
}

// With no boolean operator combine() is an exclusive or, so false changes nothing.
template <typename U>
uint32_t set(U a, U b, Mode mode) {
  return set_combined(a, b, false, mode);
}

uint32_t set_halves_combined(uint32_t a, uint32_t b, bool c, Mode mode) {
  return (set_combined(a, b, c, mode) & 0xFFFF) | set_combined(a >> 16, b >> 16, c, mode) << 16;
}

uint32_t set_halves(uint32_t a, uint32_t b, Mode mode) {
  return set_halves_combined(a, b, false, mode);
}

constexpr const char* kEquality = "eq|ne";
constexpr const char* kSignedOrder = "eq|ne|lt|le|gt|ge";
constexpr const char* kUnsignedOrder = "eq|ne|lt|le|gt|ge|lo|ls|hi|hs";
constexpr const char* kFloatOrder = "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan";
constexpr const char* kFloatOrderFtz = "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan.ftz";

/// `Rule` is the setp with one result and no boolean operator, which is the only common form.
template <typename U, auto Rule>
void add_setp_forms(FormTable& table, const char* type, const char* operators, Cost cost) {
  table.add(
      {
          {"setp.T.M", "pred = T T", by_lane<Rule>, cost},
          {"setp.T.M.BOOL", "pred = T T pred", by_lane<setp_combined<U>>, cost},
          {"setp.T.M", "pred pred = T T", by_lane<setp_both<U>>, cost},
          {"setp.T.M.BOOL", "pred pred = T T pred", by_lane<both_combined<U, setp_both<U>>>, cost},
      },
      type, operators);
}

/// `types` is the syntax of the result's type and the sources'.
template <auto Rule, auto CombinedRule>
void add_set_forms(FormTable& table, const char* types, const char* operators, Cost cost) {
  table.add(
      {
          {"set.T.M", "T = S S", by_lane<Rule>, cost},
          {"set.T.M.BOOL", "T = S S pred", by_lane<CombinedRule>, cost},
      },
      types, operators);
}

template <typename T>
void add_forms_of(FormTable& table, const char* type, const char* operators) {
  using U = Stored<T>;
  Cost cost = std::is_same_v<T, double> ? kFp64Op : by_width<T>(kAluOp, chain(spec::Pipe::kAlu, 2));
  add_setp_forms<U, holds<T>>(table, type, operators, cost);
  // A select follows the comparison.
  ++cost.operations;
  ++cost.depth;
  table.add(
      {
          {"set.u32|s32|f32|f16|bf16.T.M", "T = S S", by_lane<set<U>>, cost},
          {"set.u32|s32|f32|f16|bf16.T.M.BOOL", "T = S S pred", by_lane<set_combined<U>>, cost},
      },
      type, operators);
}

void add_pair_setp_forms(FormTable& table, const char* type, const char* operators) {
  table.add(
      {
          {"setp.T.M", "pred pred = T T", by_lane<setp_halves>, kFp16Op},
          {"setp.T.M.BOOL", "pred pred = T T pred", by_lane<both_combined<uint32_t, setp_halves>>,
           kFp16Op},
      },
      type, operators);
}

void add_flushed_and_half_forms(FormTable& table) {
  constexpr auto kAddSet = add_set_forms<set<uint32_t>, set_combined<uint32_t>>;
  constexpr auto kAddPairSet = add_set_forms<set_halves, set_halves_combined>;

  add_setp_forms<uint32_t, holds_flushed>(table, "f32", kFloatOrderFtz, kAluOp);
  kAddSet(table, "u32|s32|f32|f16.f32", kFloatOrderFtz, chain(spec::Pipe::kAlu, 2));

  for (const char* operators : {kFloatOrder, kFloatOrderFtz}) {
    add_setp_forms<uint32_t, setp<uint32_t>>(table, "f16", operators, kFp16Op);
    add_pair_setp_forms(table, "f16x2", operators);
    kAddSet(table, "u16|s16|u32|s32|f16.f16", operators, kFp16Op);
    kAddPairSet(table, "u32|s32|f16x2.f16x2", operators, kFp16Op);
  }
  kAddSet(table, "bf16.f16", kFloatOrder, kFp16Op);

  add_setp_forms<uint32_t, setp<uint32_t>>(table, "bf16", kFloatOrder, kFp16Op);
  add_pair_setp_forms(table, "bf16x2", kFloatOrder);
  kAddSet(table, "u16|s16|u32|s32|bf16.bf16", kFloatOrder, kFp16Op);
  kAddPairSet(table, "u32|s32|bf16x2.bf16x2", kFloatOrder, kFp16Op);
}

}  // namespace
}  // namespace compare

void add_compare_forms(FormTable& table) {
  using namespace compare;
  add_forms_of<int32_t>(table, "s32", kSignedOrder);
  add_forms_of<uint32_t>(table, "u32", kUnsignedOrder);
  add_forms_of<uint32_t>(table, "b32", kEquality);
  add_forms_of<float>(table, "f32", kFloatOrder);
  add_forms_of<double>(table, "f64", kFloatOrder);
  add_forms_of<int64_t>(table, "s64", kSignedOrder);
  add_forms_of<uint64_t>(table, "u64", kUnsignedOrder);
  add_forms_of<uint64_t>(table, "b64", kEquality);
  add_forms_of<int16_t>(table, "s16", kSignedOrder);
  add_forms_of<uint16_t>(table, "u16", kUnsignedOrder);
  add_forms_of<uint16_t>(table, "b16", kEquality);
  add_flushed_and_half_forms(table);
}

}  // namespace warpwise::alu
