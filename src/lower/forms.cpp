#include "lower/forms.h"

#include <algorithm>

#include "lower/definitions.h"

namespace warpwise::lower {

Forms::Forms(const Routine& routine, const InstrFactory& factory)
    : factory_(factory),
      bits_(routine, factory),
      steady_(steady_registers(routine, Tally(routine))),
      registers_(routine.registers.size()),
      bases_{{{}, KnownBits::exactly(0), true}} {}

void Forms::begin_block() {
  ++block_;
  computed_.clear();
}

void Forms::step(const Instr& instr) {
  const std::optional<Form> form = instr.guard ? std::nullopt : evaluate(instr);
  for (const Value to : instr.results()) {
    if (!to.is_register()) continue;
    registers_[to.index] = {};
    if (form) assign(to, *form);
  }
}

Form Forms::of(Value value) {
  if (const auto literal = factory_.literal_of(value)) return {0, *literal};
  if (value.is_constant()) {
    const auto [entry, added] = constants_.try_emplace(value.index);
    if (added) entry->second = unknown({}, true, value);
    return entry->second;
  }
  if (!value.is_register()) return unknown({}, false, value);
  if (registers_[value.index].until_block < block_) {
    assign(value, unknown(bits_.of(value), is_steady(value), value));
  }
  return registers_[value.index].form;
}

Form Forms::address_of(const Instr& access) {
  const Value address = access.sources()[0];
  const Form form = of(address);
  const auto displacement = static_cast<uint64_t>(int64_t{access.op.access.displacement});
  return {form.base, (form.offset + displacement) & mask_of(address)};
}

KnownBits Forms::bits_of(Form form) const {
  return bases_[form.base].bits + KnownBits::exactly(form.offset);
}

void Forms::assign(Value to, Form form) {
  const bool lasting = is_steady(to) && bases_[form.base].lasting;
  registers_[to.index] = {form, lasting ? kNoBlock : block_};
}

Form Forms::intern(const Terms& terms, uint64_t offset, Value like) {
  offset &= mask_of(like);
  if (terms.empty()) return {0, offset};
  const auto [entry, added] =
      base_numbers_.try_emplace({like.is_wide(), terms}, static_cast<uint32_t>(bases_.size()));
  if (added) {
    Base base{terms, KnownBits::exactly(0), true};
    for (const auto& [number, factor] : terms) {
      base.bits = base.bits + unknowns_[number].bits * KnownBits::exactly(factor);
      base.lasting &= unknowns_[number].lasting;
    }
    bases_.push_back(std::move(base));
  }
  return {entry->second, offset};
}

Form Forms::unknown(KnownBits bits, bool lasting, Value like) {
  unknowns_.push_back({bits, lasting});
  return intern({{static_cast<uint32_t>(unknowns_.size() - 1), 1}}, 0, like);
}

/// Gives up on long sums and on huge factors. No address has them, and seeing through them would
/// remove arithmetic that ptxas keeps.
std::optional<Form> Forms::add_multiple(Form sum, Form form, uint64_t factor, Value like) {
  constexpr size_t kMaxTerms = 6;
  constexpr int64_t kMaxFactor = int64_t{1} << 24;
  Terms terms = bases_[sum.base].terms;
  for (const auto& [number, own] : bases_[form.base].terms) {
    const uint64_t total = (terms[number] + own * factor) & mask_of(like);
    const int64_t size = as_signed(total, like);
    if (size == 0 || size > kMaxFactor || size < -kMaxFactor) return std::nullopt;
    terms[number] = total;
  }
  if (terms.size() > kMaxTerms) return std::nullopt;
  return intern(terms, sum.offset + form.offset * factor, like);
}

/// The same operation on the same values is the same unknown.
Form Forms::computed(const Instr& instr, Form a, Form b, KnownBits bits) {
  const Value to = instr.values[0];
  if (a.base == 0 && b.base == 0 && (~(bits.zeros | bits.ones) & mask_of(to)) == 0) {
    return {0, bits.ones & mask_of(to)};
  }
  const auto [entry, added] = computed_.try_emplace({instr.mnemonic, a, b});
  if (added) entry->second = unknown(bits, is_steady(to), to);
  return entry->second;
}

std::optional<Form> Forms::multiply(const Instr& instr, IntegerOp op, Form a, Form b) {
  const Form addend = instr.op.sources > 2 ? of(instr.sources()[2]) : Form{};
  if (a.base == 0) std::swap(a, b);
  if (b.base == 0 && !op.widens) return add_multiple(addend, a, b.offset, instr.values[0]);
  const KnownBits bits = bits_.source(instr, op, 0) * bits_.source(instr, op, 1);
  return add_multiple(addend, computed(instr, a, b, bits), 1, instr.values[0]);
}

std::optional<Form> Forms::evaluate(const Instr& instr) {
  using enum IntegerOp::Kind;
  const IntegerOp op = integer_op(instr);
  if (op.kind == kOther || op.kind == kSelect) return std::nullopt;
  const Value to = instr.values[0];
  const std::span<const Value> from = instr.sources();
  const Form a = of(from[0]);
  const Form b = from.size() > 1 ? of(from[1]) : Form{};
  switch (op.kind) {
    case kCopy:
      if (op.widens) break;
      return to.is_wide() == from[0].is_wide() ? a : add_multiple({}, a, 1, to);
    case kAdd: return add_multiple(a, b, 1, to);
    case kSubtract: return add_multiple(a, b, ~uint64_t{0}, to);
    case kMultiply: return multiply(instr, op, a, b);
    case kShiftLeft:
      if (b.base != 0 || b.offset >= 32) break;
      return add_multiple({}, a, uint64_t{1} << b.offset, to);
    case kOr:
    case kXor:
      if (!bits_.of(from[0]).shares_no_bit_with(bits_.of(from[1]))) break;
      return add_multiple(a, b, 1, to);
    default: break;
  }
  return computed(instr, a, b, bits_.result(instr));
}

}  // namespace warpwise::lower
