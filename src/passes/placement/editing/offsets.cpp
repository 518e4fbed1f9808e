#include "passes/placement/editing/offsets.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace warpwise::passes::editing {
namespace {

constexpr uint32_t kMostZeros = 4;  // No access is wider than 16 bytes.

/// Whether it is the operation, with no other modifier, on integers of so many bits.
bool is_integer(const ptx::Instruction& instruction, std::string_view operation,
                std::string_view bits = "64") {
  std::string_view rest = instruction.mnemonic;
  if (!rest.starts_with(operation)) return false;
  rest.remove_prefix(operation.size());
  return rest.size() == 2 + bits.size() && rest.ends_with(bits) && rest[1] != 'f';
}

Operand low_word(int64_t value) { return integer(static_cast<int32_t>(value)); }

bool copies_address(const ptx::Instruction& instruction) {
  return instruction.operands.size() == 2 &&
         (is_integer(instruction, "mov") || is_integer(instruction, "cvta.global") ||
          is_integer(instruction, "cvta.to.global"));
}

}  // namespace

Offsets::Offsets(const KernelArrays& kernel, const Dataflow& flow, Editor& editor,
                 std::vector<Move> moves)
    : kernel_(kernel), flow_(flow), editor_(editor), moves_(std::move(moves)) {
  find_facts();
}

void Offsets::find_facts() {
  for (const Dataflow::Step& step : flow_.steps) {
    for (const std::string_view name : step.writes) facts_[name].zeros = kMostZeros;
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Dataflow::Step& step : flow_.steps) {
      if (step.writes.empty()) continue;
      const Facts result = result_of(*step.instruction);
      for (const std::string_view name : step.writes) {
        Facts& known = facts_[name];
        const Facts merged{known.is_pointer || result.is_pointer,
                           std::min(known.zeros, result.zeros)};
        changed |= std::exchange(known, merged) != merged;
      }
    }
  }
}

Offsets::Facts Offsets::facts_of(const Operand& value) const {
  if (value.kind == Kind::kInteger) {
    return {.zeros = std::min<uint32_t>(std::countr_zero(value.value), kMostZeros)};
  }
  if (value.kind != Kind::kName) return {};
  const auto known = facts_.find(value.name);
  if (known != facts_.end()) return value.value == 0 ? known->second : Facts{};
  return {.is_pointer = kernel_.module.find_variable(value.name) != nullptr};
}

// A wrong `is_pointer` costs only instructions, but `zeros` must be true.
Offsets::Facts Offsets::result_of(const ptx::Instruction& instruction) const {
  const std::vector<Operand>& operands = instruction.operands;
  const auto source = [&](size_t index) {
    return index < operands.size() ? facts_of(operands[index]) : Facts{};
  };
  const auto either = [](const Facts& a, const Facts& b) {
    return Facts{a.is_pointer || b.is_pointer, std::min(a.zeros, b.zeros)};
  };
  const auto is = [&](std::string_view operation) {
    return is_integer(instruction, operation) || is_integer(instruction, operation, "32");
  };
  if (operands.size() < 2 || operands[0].kind != Kind::kName) return {};
  const uint32_t product = std::min(source(1).zeros + source(2).zeros, kMostZeros);
  if (is("mov") || is("cvt.s64") || is("cvt.u64")) return source(1);
  if (is("add") || is("sub") || is("selp")) return either(source(1), source(2));
  if (is("mul.lo") || is("mul.wide")) return {.zeros = product};
  if (is("mad.lo") || is("mad.wide")) return either({.zeros = product}, source(3));
  if (is("and")) return {.zeros = std::max(source(1).zeros, source(2).zeros)};
  if (is("shl") && operands.back().kind == Kind::kInteger) {
    const uint64_t zeros = uint64_t{source(1).zeros} + static_cast<uint32_t>(operands.back().value);
    return {.zeros = static_cast<uint32_t>(std::min<uint64_t>(zeros, kMostZeros))};
  }
  const auto loaded = [&](const Array& array) { return loads_pointer(instruction, array); };
  return {instruction.opcode() == "cvta" || std::ranges::any_of(kernel_.arrays, loaded)};
}

bool Offsets::loads_pointer(const ptx::Instruction& instruction, const Array& array) const {
  if (!array.variable.empty() || !is_integer(instruction, "ld.param")) return false;
  const Operand& address = instruction.operands.back();
  return address.name == kernel_.graph.parameters[array.parameter].name &&
         address.value == array.offset;
}

/// Whether the register only ever holds the base of the array's extent.
bool Offsets::is_base(const Operand& value, uint32_t array) const {
  constexpr int kMostCopies = 8;
  const Array& sought = kernel_.arrays[array];
  const Operand* source = &value;
  for (int copies = 0; copies < kMostCopies && source->kind == Kind::kName && source->value == 0;
       ++copies) {
    if (source->name == sought.variable) return true;
    const std::span<const uint32_t> writers = flow_.writers_of(source->name);
    if (writers.size() != 1) break;
    const ptx::Instruction& writer = *flow_.steps[writers[0]].instruction;
    if (writer.operands[0].name != source->name) break;
    if (!copies_address(writer)) return moves_[array].from_base && loads_pointer(writer, sought);
    source = &writer.operands[1];
  }
  return false;
}

/// A special register, such as the clock, may not read the same twice.
bool Offsets::has_plain_sources(const ptx::Instruction& instruction) const {
  return std::ranges::all_of(instruction.operands, [&](const Operand& operand) {
    if (operand.kind != Kind::kName) return operand.kind == Kind::kInteger;
    if (register_bytes(operand, kernel_.graph) != 0) return operand.value == 0;
    return std::ranges::count(kernel_.arrays, operand.name, &Array::variable) != 0;
  });
}

Operand Offsets::of(const Operand& value, const Frame& frame, const Emitter& out) {
  Operand number = low_word(static_cast<int64_t>(value.value) >> frame.shift);
  if (value.kind == Kind::kInteger && !frame.array) return number;
  if (value.kind == Kind::kName && frame.array &&
      value.name == kernel_.arrays[*frame.array].variable) {
    const Operand& start = moves_[*frame.array].start;
    if (is_zero(start)) return number;
    return is_zero(number) ? start : out.word("add.s32", {start, number});
  }
  if (frame.array && is_base(value, *frame.array)) return moves_[*frame.array].start;
  const uint32_t bytes = register_bytes(value, kernel_.graph);
  if (bytes == 0) return translate(out.wide("mov.u64", {value}), frame, out);
  if (bytes != 8) return translate(value, frame, out);

  const auto [place, is_new] = twins_.try_emplace({value.name, frame});
  if (is_new) {
    place->second = out.new_register(ptx::Type::kB32);
    undefined_.push_back({value, frame, place->second});
  }
  return place->second;
}

std::vector<Code> Offsets::definitions() && {
  std::vector<Code> after(flow_.size());
  while (!undefined_.empty()) {
    const Twin twin = std::move(undefined_.back());
    undefined_.pop_back();
    for (const uint32_t step : flow_.writers_of(twin.original.name)) {
      const ptx::Instruction& writer = *flow_.steps[step].instruction;
      define(twin, writer, {editor_.graph, after[step], writer.position});
    }
  }
  return after;
}

void Offsets::define(const Twin& twin, const ptx::Instruction& writer, const Emitter& out) {
  std::optional<Rule> rule;
  if (writer.operands[0].name == twin.original.name) rule = rule_for(writer, twin.frame, out);
  if (!rule) return out.emit("mov.b32", {twin.twin, translate(twin.original, twin.frame, out)});
  rule->sources.insert(rule->sources.begin(), twin.twin);
  out.emit(std::move(rule->mnemonic), std::move(rule->sources), writer.guard);
}

// A register's twins follow an instruction in any order. So no rule may read the result's twin of
// another frame, which could be the old one or the new.
std::optional<Offsets::Rule> Offsets::rule_for(const ptx::Instruction& writer, const Frame& frame,
                                               const Emitter& out) {
  const std::vector<Operand>& operands = writer.operands;
  if (frame.array && moves_[*frame.array].from_base &&
      loads_pointer(writer, kernel_.arrays[*frame.array])) {
    return Rule{"mov.b32", {moves_[*frame.array].start}};
  }
  if (operands.size() < 2 || !has_plain_sources(writer)) return {};
  const bool in_place = operands[0].name == operands[1].name;

  if (copies_address(writer)) return Rule{"mov.b32", {of(operands[1], frame, out)}};
  if (frame == Frame{} && !in_place &&
      (writer.mnemonic == "cvt.s64.s32" || writer.mnemonic == "cvt.u64.u32")) {
    return Rule{"mov.b32", {of(operands[1], frame, out)}};
  }
  if (is_integer(writer, "selp") && operands.size() == 4) {
    return Rule{"selp.b32",
                {of(operands[1], frame, out), of(operands[2], frame, out), operands[3]}};
  }
  if (operands.size() < 3) return {};
  const bool sums = is_integer(writer, "add") || is_integer(writer, "sub");
  return sums ? sum_rule(writer, frame, out) : product_rule(writer, frame, out);
}

std::optional<Offsets::Rule> Offsets::sum_rule(const ptx::Instruction& writer, const Frame& frame,
                                               const Emitter& out) {
  if (frame == Frame{}) return {};  // The lower half of the sum comes free.
  const Operand* from = &writer.operands[1];
  const Operand* step = &writer.operands[2];
  if (writer.opcode() == "add" && frame.array && !facts_of(*from).is_pointer) std::swap(from, step);
  if (frame.array && (!facts_of(*from).is_pointer || step->name == writer.operands[0].name)) {
    return {};
  }
  if (facts_of(*step).zeros < frame.shift) return {};
  const Operand first = of(*from, frame, out);
  const Operand second = of(*step, {.shift = frame.shift}, out);
  if (writer.opcode() == "add" && is_zero(first)) return Rule{"mov.b32", {second}};
  return Rule{text("{}.s32", writer.opcode()), {first, second}};
}

std::optional<Offsets::Rule> Offsets::product_rule(const ptx::Instruction& writer,
                                                   const Frame& frame, const Emitter& out) {
  const std::vector<Operand>& operands = writer.operands;
  const bool shifts = is_integer(writer, "shl") && operands[2].value < 32;
  const bool multiplies = is_integer(writer, "mul.lo") || is_integer(writer, "mul.wide", "32");
  const bool adds = is_integer(writer, "mad.lo") || is_integer(writer, "mad.wide", "32");
  if (adds ? operands.size() != 4 : (!shifts && !multiplies) || frame.array) return {};
  if (operands[2].kind != Kind::kInteger || operands[1].name == operands[0].name) return {};

  auto factor = static_cast<int64_t>(shifts ? uint64_t{1} << operands[2].value : operands[2].value);
  if (facts_of(integer(factor)).zeros < frame.shift) return {};
  if (writer.has("wide") && frame.shift != 0) {
    // The top bits of the result depend on how the factors are extended.
    factor = writer.has("s32") ? int64_t{static_cast<int32_t>(factor)} : factor & 0xFFFFFFFF;
  }
  const Operand count = of(operands[1], {}, out);
  const Operand scale = low_word(factor >> frame.shift);
  const Operand from = adds ? of(operands[3], frame, out) : integer(0);
  if (is_zero(from)) {
    return scale.value == 1 ? Rule{"mov.b32", {count}} : Rule{"mul.lo.s32", {count, scale}};
  }
  return scale.value == 1 ? Rule{"add.s32", {count, from}}
                          : Rule{"mad.lo.s32", {count, scale, from}};
}

/// From the value of a register alone.
Operand Offsets::translate(const Operand& value, const Frame& frame, const Emitter& out) {
  const Operand shift = integer(frame.shift);
  const auto low = [&](const Operand& each) {
    return register_bytes(each, editor_.graph) == 8 ? out.word("cvt.u32.u64", {each}) : each;
  };
  if (!frame.array) return low(frame.shift == 0 ? value : out.wide("shr.s64", {value, shift}));

  const Array& array = kernel_.arrays[*frame.array];
  const Move& move = moves_[*frame.array];
  const bool constant = is_constant(kernel_, array);
  // A texture can span more than 2 GiB. It starts at 0.
  if (frame.shift != 0 && !constant) {
    return low(out.wide("shr.s64", {out.wide("sub.s64", {value, move.base}), shift}));
  }
  const Operand base = constant ? out.wide("mov.u64", {named(array.variable)}) : move.base;
  const Operand offset = out.word("sub.s32", {low(value), low(base)});
  if (frame.shift != 0) return out.word("shr.s32", {offset, shift});
  return is_zero(move.start) ? offset : out.word("add.s32", {offset, move.start});
}

}  // namespace warpwise::passes::editing
