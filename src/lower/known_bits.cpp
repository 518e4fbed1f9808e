#include "lower/known_bits.h"

#include <algorithm>

namespace warpwise::lower {
namespace {

uint64_t low_mask(unsigned count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

KnownBits ending_in(uint64_t value, unsigned count) {
  return {~value & low_mask(count), value & low_mask(count)};
}

unsigned significant_bits(uint64_t value) { return static_cast<unsigned>(std::bit_width(value)); }
unsigned trailing_zeros(KnownBits bits) {
  return static_cast<unsigned>(std::countr_one(bits.zeros));
}

KnownBits common_bits(KnownBits a, KnownBits b) { return {a.zeros & b.zeros, a.ones & b.ones}; }

KnownBits cut_to(KnownBits bits, Value value) {
  return {bits.zeros | ~mask_of(value), bits.ones & mask_of(value)};
}

KnownBits sign_extended(KnownBits word) {
  const auto extend = [](uint64_t bits) { return static_cast<uint64_t>(as_signed(bits, Value{})); };
  return {extend(word.zeros), extend(word.ones)};
}

KnownBits shifted(IntegerOp op, KnownBits a, KnownBits amount, Value result) {
  if (amount.low() < 64 || amount.ones >= significant_bits(mask_of(result))) return {};
  const auto count = static_cast<unsigned>(amount.ones);
  if (op.kind == IntegerOp::Kind::kShiftLeft) {
    return {a.zeros << count | low_mask(count), a.ones << count};
  }
  if (!op.is_signed) return {~(~a.zeros >> count), a.ones >> count};
  return {static_cast<uint64_t>(as_signed(a.zeros, result) >> count),
          static_cast<uint64_t>(as_signed(a.ones, result) >> count)};
}

}  // namespace

KnownBits operator+(KnownBits a, KnownBits b) {
  if (a.shares_no_bit_with(b)) return {a.zeros & b.zeros, a.ones | b.ones};
  KnownBits sum = ending_in(a.ones + b.ones, std::min(a.low(), b.low()));
  sum.zeros |= ~low_mask(significant_bits(~a.zeros | ~b.zeros) + 1);
  return sum;
}

KnownBits operator*(KnownBits a, KnownBits b) {
  KnownBits product = ending_in(a.ones * b.ones,
                                std::min(a.low() + trailing_zeros(b), b.low() + trailing_zeros(a)));
  product.zeros |= ~low_mask(significant_bits(~a.zeros) + significant_bits(~b.zeros));
  return product;
}

// Starts from what is written first, and forgets bits until every write agrees.
RegisterBits::RegisterBits(const Routine& routine, const InstrFactory& factory)
    : factory_(factory), bits_(routine.registers.size()), changes_(routine.registers.size()) {
  constexpr unsigned kMaxRounds = 24;
  for (unsigned round = 0; round < kMaxRounds; ++round) {
    bool changed = false;
    for (const Block& block : routine.blocks) {
      for (const Instr& instr : block.code) changed |= include(instr);
    }
    if (!changed) return;
  }
  std::ranges::fill(bits_, KnownBits{});
}

bool RegisterBits::include(const Instr& instr) {
  // A counter would lose one high bit in each round.
  constexpr uint8_t kChangesBeforeWidening = 3;
  bool changed = false;
  for (const Value to : instr.results()) {
    if (!to.is_register()) continue;
    KnownBits& bits = bits_[to.index];
    uint8_t& changes = changes_[to.index];
    const KnownBits written = cut_to(result(instr), to);
    const KnownBits both = changes == 0 ? written : common_bits(bits, written);
    if (changes != 0 && both == bits) continue;
    bits = changes < kChangesBeforeWidening ? both : cut_to(ending_in(both.ones, both.low()), to);
    ++changes;
    changed = true;
  }
  return changed;
}

KnownBits RegisterBits::of(Value value) const {
  if (const auto literal = factory_.literal_of(value)) return KnownBits::exactly(*literal);
  if (value.is_constant()) {
    const Constant& constant = factory_.constants()[value.index];
    if (constant.source == Constant::Source::kSharedAddress) {
      return cut_to({~constant.value & kSharedOffsetMask, constant.value & kSharedOffsetMask},
                    value);
    }
  }
  const bool known = value.is_register() && value.index < bits_.size();
  return cut_to(known ? bits_[value.index] : KnownBits{}, value);
}

KnownBits RegisterBits::source(const Instr& instr, IntegerOp op, unsigned index) const {
  if (index >= instr.op.sources) return KnownBits::exactly(0);
  const KnownBits bits = of(instr.sources()[index]);
  return op.widens && op.is_signed && index < 2 ? sign_extended(bits) : bits;
}

KnownBits RegisterBits::result(const Instr& instr) const {
  using enum IntegerOp::Kind;
  if (instr.op.kind == OpKind::kSpecial && instr.op.mode_as<Special>() <= Special::kThreadZ) {
    return {.zeros = ~uint64_t{1023}};
  }
  const IntegerOp op = integer_op(instr);
  if (op.kind == kOther) return {};
  const KnownBits a = source(instr, op, 0);
  const KnownBits b = source(instr, op, 1);
  switch (op.kind) {
    case kCopy: return a;
    case kAdd: return a + b;
    case kSubtract: return ending_in(a.ones - b.ones, std::min(a.low(), b.low()));
    case kMultiply: return a * b + source(instr, op, 2);
    case kAnd: return {a.zeros | b.zeros, a.ones & b.ones};
    case kOr: return {a.zeros & b.zeros, a.ones | b.ones};
    case kXor:
      return {(a.zeros & b.zeros) | (a.ones & b.ones), (a.zeros & b.ones) | (a.ones & b.zeros)};
    case kSelect: return common_bits(a, b);
    default: return shifted(op, a, b, instr.values[0]);
  }
}

}  // namespace warpwise::lower
