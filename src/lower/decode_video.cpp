// Video instructions. The ALU computes on whole words, so the selectors and masks of operands
// become instructions of their own, as they do in machine code.
#include <bit>

#include "base/error.h"
#include "lower/decoders.h"

namespace warpwise::lower {
namespace {

using ptx::Type;

/// An operand such as %r1.b3210, taken apart.
struct Selected {
  ptx::Operand whole;
  unsigned bits = 0;             // Of each element that it names. 0 with no selector.
  std::vector<unsigned> places;  // From the last digit to the first.

  explicit Selected(const ptx::Operand& operand) : whole(operand) {
    const size_t dot = operand.name.rfind('.');
    if (dot == std::string::npos || dot + 2 >= operand.name.size()) return;
    const char letter = operand.name[dot + 1];
    if (letter != 'b' && letter != 'h') return;
    bits = letter == 'b' ? 8 : 16;
    for (size_t at = operand.name.size() - 1; at > dot + 1; --at) {
      places.push_back(static_cast<unsigned>(operand.name[at] - '0'));
    }
    whole.name.resize(dot);
  }

  bool all_below(unsigned limit) const {
    return std::ranges::all_of(places, [&](unsigned place) { return place < limit; });
  }
};

/// Whether the mnemonic's type at `position` is .s32.
bool has_signed_type(const ptx::Instruction& instruction, unsigned position) {
  std::vector<std::string_view> types = instruction.modifiers();
  std::erase_if(types, [](std::string_view name) { return !ptx::type_named(name); });
  return types[position] == "s32";
}

Selected scalar_part(Builder& builder, size_t index) {
  Selected part(builder.operand(index));
  if (part.bits != 0 && (part.places.size() != 1 || !part.all_below(32 / part.bits))) {
    builder.malformed("a selector must be one of .b0 to .b3, .h0 and .h1");
  }
  return part;
}

Value scalar_source(Builder& builder, size_t index, bool is_signed) {
  const Selected part = scalar_part(builder, index);
  const Value word = builder.source(part.whole, Type::kB32);
  if (part.bits == 0) return word;
  InstrFactory& factory = builder.factory;
  const Value value = builder.compute(
      is_signed ? "bfe.s32" : "bfe.u32",
      {word, factory.word(uint64_t{part.places[0]} * part.bits), factory.word(part.bits)});
  // It takes the place of the extension that a whole word needs.
  builder.block().code.back().op.cost.operations = 0;
  return value;
}

/// Narrows a word that is saturated already.
Value saturate_part(Builder& builder, Value word, unsigned bits, bool is_signed) {
  InstrFactory& factory = builder.factory;
  if (!is_signed) return builder.compute("min.u32", {word, factory.word((1U << bits) - 1)});
  const uint32_t highest = (1U << (bits - 1)) - 1;
  return builder.compute("max.s32", {builder.compute("min.s32", {word, factory.word(highest)}),
                                     factory.word(~highest)});
}

std::string mnemonic_with_signs(Builder& builder) {
  const ptx::Instruction& instruction = builder.instruction();
  if (instruction.opcode() != "vmad") return instruction.mnemonic;
  const bool product = builder.operand(1).minus != builder.operand(2).minus;
  const bool addend = builder.operand(3).minus;
  if (int{product} + int{addend} + int{instruction.has("po")} > 1) {
    builder.malformed("it takes only one of .po, a negated product and a negated addend");
  }
  return instruction.mnemonic + (product ? ".minus_ab" : addend ? ".minus_c" : "");
}

void decode_scalar_video(Builder& builder, size_t source_count) {
  const ptx::Instruction& instruction = builder.instruction();
  InstrFactory& factory = builder.factory;
  const Selected target = scalar_part(builder, 0);
  const bool merges = target.bits != 0;
  if (merges && source_count == 3) builder.malformed("it cannot also merge into its last operand");
  // ptxas allows a last operand that nothing uses.
  if (merges || instruction.operands.size() != 4) {
    builder.expect_operands(merges ? 4 : 1 + source_count);
  }

  const unsigned first_type = instruction.opcode() == "vset" ? 0 : 1;
  std::vector<Value> values = {
      scalar_source(builder, 1, has_signed_type(instruction, first_type)),
      scalar_source(builder, 2, has_signed_type(instruction, first_type + 1))};
  if (source_count == 3) values.push_back(builder.source(builder.operand(3), Type::kB32));
  const Value result = builder.result(target.whole, Type::kB32);
  if (!merges) {
    values.insert(values.begin(), result);
    builder.emit(factory.alu(mnemonic_with_signs(builder), values));
    return;
  }
  Value part = builder.compute(instruction.mnemonic, values);
  if (instruction.has("sat")) {
    part = saturate_part(builder, part, target.bits, has_signed_type(instruction, 0));
  }
  builder.emit(factory.alu("bfi.b32", {result, part, builder.source(builder.operand(3), Type::kB32),
                                       factory.word(uint64_t{target.places[0]} * target.bits),
                                       factory.word(target.bits)}));
}

/// The elements that a selector picks from both sources. With none, those of source `own`.
Value pick_elements(Builder& builder, const std::array<Selected, 2>& sources, unsigned own,
                    unsigned bits) {
  const Selected& picked = sources[own];
  const auto word = [&](unsigned which) {
    return builder.source(sources[which].whole, Type::kB32);
  };
  if (picked.bits == 0) return word(own);
  if (picked.bits != bits || picked.places.size() != 32 / bits || !picked.all_below(64 / bits)) {
    builder.malformed(bits == 8 ? "a selector must be .b and four digits from 0 to 7"
                                : "a selector must be .h and two digits from 0 to 3");
  }
  const unsigned bytes = bits / 8;
  uint32_t control = 0;
  for (unsigned byte = 0; byte < 4; ++byte) {
    control |= (picked.places[byte / bytes] * bytes + byte % bytes) << (4 * byte);
  }
  if (control == 0x3210 || control == 0x7654) return word(control == 0x3210 ? 0 : 1);
  return builder.compute("prmt.b32", {word(0), word(1), builder.factory.word(control)});
}

/// All the bits of the elements that the result's mask names.
uint32_t masked_bits(Builder& builder, const Selected& target, unsigned bits) {
  if (target.bits == 0) return ~0U;
  if (target.bits != bits || !target.all_below(32 / bits)) {
    builder.malformed("its mask names an element that it does not have");
  }
  uint32_t mask = 0;
  for (const unsigned place : target.places) mask |= ((1U << bits) - 1) << (place * bits);
  return mask;
}

void decode_simd_video(Builder& builder, unsigned bits) {
  const ptx::Instruction& instruction = builder.instruction();
  InstrFactory& factory = builder.factory;
  builder.expect_operands(4);
  const Selected target(builder.operand(0));
  const std::array sources = {Selected(builder.operand(1)), Selected(builder.operand(2))};
  Value a = pick_elements(builder, sources, 0, bits);
  Value b = pick_elements(builder, sources, 1, bits);
  Value c = builder.source(builder.operand(3), Type::kB32);
  const Value result = builder.result(target.whole, Type::kB32);
  const uint32_t mask = masked_bits(builder, target, bits);

  if (mask != ~0U && !instruction.has("add")) {
    constexpr uint32_t kSelect =
        0xE4;  // The first source where the third has a one, else the second.
    builder.emit(factory.alu("lop3.b32", {result, builder.compute(instruction.mnemonic, {a, b, c}),
                                          c, factory.word(mask), factory.word(kSelect)}));
    return;
  }
  if (mask != ~0U) {
    // Two zeros add nothing to the sum, unless they are compared and may be equal.
    a = builder.compute("and.b32", {a, factory.word(mask)});
    b = builder.compute("and.b32", {b, factory.word(mask)});
    if (instruction.has("eq") || instruction.has("le") || instruction.has("ge")) {
      c = builder.compute("sub.s32", {c, factory.word(std::popcount(~mask) / bits)});
    }
  }
  builder.emit(factory.alu(instruction.mnemonic, {result, a, b, c}));
}

}  // namespace

void decode_video(Builder& builder, Modifiers& modifiers) {
  const ptx::Instruction& instruction = builder.instruction();
  const alu::Binding* binding = builder.factory.binding(instruction.mnemonic);
  if (binding == nullptr || instruction.has("minus_ab") || instruction.has("minus_c")) {
    throw Unsupported{};
  }
  modifiers.take_all();
  // A scope keeps the name by which a register is first found, so that must not be a copy.
  for (const ptx::Operand& operand : instruction.operands) builder.scopes.find(operand.name);
  switch (instruction.opcode().back()) {
    case '2': return decode_simd_video(builder, 16);
    case '4': return decode_simd_video(builder, 8);
    default: return decode_scalar_video(builder, binding->sources.size());
  }
}

}  // namespace warpwise::lower
