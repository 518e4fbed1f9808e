#include "lower/instr_factory.h"

#include <algorithm>

#include "base/error.h"

namespace warpwise::lower {
namespace {

using alu::RegisterClass;

/// Machine code does these in passing: as operand modifiers, or by naming half of a register pair.
bool costs_nothing(std::string_view mnemonic) {
  constexpr std::array<std::string_view, 13> kFree = {
      "neg.f32",      "neg.f64",        "neg.ftz.f32", "neg.f16",     "neg.f16x2",
      "abs.f32",      "abs.f64",        "abs.ftz.f32", "cvt.u32.u64", "not.pred",
      "pack.b64.b32", "unpack.b64.b32", "cvt.u16.u32"};
  return std::ranges::find(kFree, mnemonic) != kFree.end();
}

/// Newer GPUs have instructions for these outside the special-function unit, as the table says.
bool converts_in_sfu(std::string_view mnemonic, uint32_t architecture) {
  if (mnemonic == "cvt.rn.f16.f32") return architecture < 80;
  return architecture < 86 && mnemonic.starts_with("cvt.rn.") &&
         (mnemonic.ends_with(".f32.s32") || mnemonic.ends_with(".f32.u32"));
}

spec::Pipe pipe_of(OpKind kind) {
  switch (kind) {
    case OpKind::kLoad:
    case OpKind::kStore:
    case OpKind::kAtomic:
    case OpKind::kTexture:
    case OpKind::kCopy:
    case OpKind::kMbarrier:
    case OpKind::kFence:
    case OpKind::kHint: return spec::Pipe::kLsu;
    case OpKind::kAlu:
    case OpKind::kSpecial:
    case OpKind::kTextureInfo:
    case OpKind::kAlloca: return spec::Pipe::kAlu;
    default: return spec::Pipe::kControl;
  }
}

}  // namespace

RegisterClass class_of(ptx::Type type) {
  if (type == ptx::Type::kPred) return RegisterClass::kPredicate;
  return ptx::size_of(type) >= 8 ? RegisterClass::kWide : RegisterClass::kWord;
}

Value InstrFactory::constant(const Constant& constant) {
  const auto [entry, added] =
      constant_indices_.try_emplace(constant, static_cast<uint32_t>(constants_.size()));
  if (added) constants_.push_back(constant);
  return {Value::Kind::kConstant, constant.register_class, entry->second};
}

Value InstrFactory::literal(RegisterClass register_class, uint64_t value) {
  if (register_class == RegisterClass::kPredicate) value = value != 0 ? kAllLanes : 0;
  if (register_class == RegisterClass::kWord) value = static_cast<uint32_t>(value);
  return constant({.register_class = register_class, .value = value});
}

std::optional<uint64_t> InstrFactory::literal_of(Value value) const {
  if (!value.is_constant()) return std::nullopt;
  const Constant& constant = constants_[value.index];
  if (constant.source != Constant::Source::kLiteral) return std::nullopt;
  return constant.value;
}

void InstrFactory::add_constant_variable(uint32_t offset, uint64_t bytes) {
  constant_variable_ends_[offset] = offset + bytes;
}

bool InstrFactory::in_constant_variable(uint32_t offset, uint32_t bytes) const {
  const auto after = constant_variable_ends_.upper_bound(offset);
  return after != constant_variable_ends_.begin() &&
         uint64_t{offset} + bytes <= std::prev(after)->second;
}

const InstrFactory::Bindings::value_type& InstrFactory::look_up(std::string_view mnemonic,
                                                                unsigned results) {
  const auto [entry, added] = bindings_.try_emplace(Key(mnemonic, results));
  if (added) {
    std::optional<alu::Binding> found = alu::bind(mnemonic, target_, results);
    if (found && costs_nothing(mnemonic)) found->cost.operations = 0;
    if (found && converts_in_sfu(mnemonic, machine_.architecture)) {
      found->cost.pipe = spec::Pipe::kSfu;
    }
    entry->second = std::move(found);
  }
  return *entry;
}

const alu::Binding* InstrFactory::binding(std::string_view mnemonic, unsigned results) {
  const std::optional<alu::Binding>& found = look_up(mnemonic, results).second;
  return found ? &*found : nullptr;
}

Instr InstrFactory::alu(std::string_view mnemonic, const std::vector<Value>& operands,
                        unsigned results) {
  const auto& [key, found] = look_up(mnemonic, results);
  if (!found || operands.size() != found->results.size() + found->sources.size()) {
    fail("internal error: lowering needs '{}' with {} operands", mnemonic, operands.size());
  }
  Instr instr;
  instr.op.results = static_cast<uint8_t>(found->results.size());
  instr.op.sources = static_cast<uint8_t>(found->sources.size());
  instr.op.cost = found->cost;
  instr.op.mode = found->mode;
  instr.op.handler = found->handler;
  instr.mnemonic = key.first;
  std::ranges::copy(operands, instr.values.begin());
  return instr;
}

Instr InstrFactory::move(Value to, Value from) {
  if (to.register_class == RegisterClass::kPredicate) return alu("mov.pred", {to, from});
  return alu(to.is_wide() ? "mov.b64" : "mov.b32", {to, from});
}

std::vector<Instr> InstrFactory::align_stack(uint32_t alignment) {
  if (alignment <= kStackAlignment) return {};
  return {alu("add.s32", {kStackPointer, kStackPointer, word(alignment - 1)}),
          alu("and.b32", {kStackPointer, kStackPointer, word(0 - alignment)})};
}

Instr InstrFactory::make(OpKind kind, const std::vector<Value>& results,
                         const std::vector<Value>& sources) {
  Instr instr;
  instr.op.kind = kind;
  instr.op.results = static_cast<uint8_t>(results.size());
  instr.op.sources = static_cast<uint8_t>(sources.size());
  instr.op.cost.pipe = pipe_of(kind);
  std::ranges::copy(sources, std::ranges::copy(results, instr.values.begin()).out);
  return instr;
}

Instr InstrFactory::local_access(OpKind kind, Value data, Value address, int32_t displacement) {
  Instr instr =
      kind == OpKind::kLoad ? make(kind, {data}, {address}) : make(kind, {}, {address, data});
  instr.op.access.displacement = displacement;
  instr.op.access.space = ptx::Space::kLocal;
  instr.op.access.element_bytes = data.is_wide() ? 8 : 4;
  instr.op.access.wide_data = data.is_wide();
  return instr;
}

}  // namespace warpwise::lower
