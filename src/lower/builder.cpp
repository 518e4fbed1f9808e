#include "lower/builder.h"

#include <bit>

#include "base/error.h"
#include "lower/special_registers.h"

namespace warpwise::lower {
namespace {

using alu::RegisterClass;
using Kind = ptx::Operand::Kind;

std::string_view widening(bool sign_extend) { return sign_extend ? "cvt.s64.s32" : "cvt.u64.u32"; }

}  // namespace

Builder::Builder(KernelContext& kernel_context, const ptx::Function& source)
    : context(kernel_context), factory(kernel_context.factory), function(source) {
  origin.ptx_line = source.position.line;
  new_block();
}

void Builder::begin(const ptx::Instruction& instruction) {
  instruction_ = &instruction;
  origin.ptx_line = instruction.position.line;
  if (!instruction.guard) return;
  const std::optional<Symbol> guard = scopes.find(instruction.guard->name);
  if (!guard || guard->first.register_class != RegisterClass::kPredicate) {
    malformed(text("its guard '{}' is not a predicate", instruction.guard->name));
  }
  guard_ = guard->first;
  guard_negated_ = instruction.guard->negated;
}

void Builder::end() {
  for (const Instr& instr : widenings_) emit(instr);
  widenings_.clear();
  guard_ = {};
  guard_negated_ = false;
}

void Builder::hold_guard() {
  if (guard_) guard_ = compute("mov.pred", {guard_});
}

const ptx::Operand& Builder::operand(size_t index) const {
  if (index >= instruction_->operands.size()) malformed("it has too few operands");
  return instruction_->operands[index];
}

void Builder::expect_operands(size_t count) const {
  if (instruction_->operands.size() != count) {
    malformed(text("it takes {} operands, not {}", count, instruction_->operands.size()));
  }
}

void Builder::malformed(std::string_view problem) const {
  reject(instruction_->position, text("'{}' is malformed: {}", instruction_->mnemonic, problem));
}

void Builder::reject(const ptx::Position& position, std::string_view problem) const {
  fail("{}:{}:{}: {}", context.module.origin, position.line, position.column, problem);
}

Symbol Builder::symbol(std::string_view name) {
  if (const std::optional<Symbol> local = scopes.find(name)) return *local;
  if (const std::optional<Symbol> global = context.find_global(name)) return *global;
  malformed(text("'{}' is not declared", name));
}

Value Builder::immediate(const ptx::Operand& operand, ptx::Type type) {
  uint64_t bits = operand.value;
  const bool to_single = type == ptx::Type::kF32 && operand.kind != Kind::kFloat32;
  const bool to_double = type == ptx::Type::kF64 && operand.kind != Kind::kFloat64;
  if (to_single || to_double) {
    auto number = static_cast<double>(static_cast<int64_t>(bits));
    if (operand.kind == Kind::kFloat32) number = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (operand.kind == Kind::kFloat64) number = std::bit_cast<double>(bits);
    bits = to_single ? std::bit_cast<uint32_t>(static_cast<float>(number))
                     : std::bit_cast<uint64_t>(number);
  }
  return factory.literal(class_of(type), bits);
}

Value Builder::named_source(const ptx::Operand& operand, ptx::Type type) {
  std::optional<Symbol> found = scopes.find(operand.name);
  if (!found) {
    if (const Value special = special_register(*this, operand.name)) return special;
    found = symbol(operand.name);
  }
  if (found->kind == Symbol::Kind::kMemory && type != ptx::Type::kPred) {
    return address_of(*found, operand.value, class_of(type));
  }
  if (found->kind == Symbol::Kind::kWords) throw Unsupported{"taking the address of a result"};
  if (found->kind != Symbol::Kind::kRegisters || found->count != 1) {
    malformed(text("'{}' is not a scalar value", operand.name));
  }
  if (operand.value == 0) return found->first;
  const Value offset = factory.literal(class_of(type), operand.value);
  return compute(offset.is_wide() ? "add.s64" : "add.s32",
                 {resize(found->first, class_of(type)), offset});
}

Value Builder::source(const ptx::Operand& operand, ptx::Type type) {
  switch (operand.kind) {
    case Kind::kInteger:
    case Kind::kFloat32:
    case Kind::kFloat64: return immediate(operand, type);
    case Kind::kSink: return factory.literal(class_of(type), 0);
    case Kind::kName: {
      const Value value = resize(named_source(operand, type), class_of(type));
      if (!operand.negated) return value;
      return compute("not.pred", {resize(value, RegisterClass::kPredicate)});
    }
    default:
      if (operand.kind != Kind::kVector || operand.elements.size() != 1) {
        malformed("it needs a register or a number");
      }
      return source(operand.elements[0], type);
  }
}

Value Builder::resize(Value value, RegisterClass register_class, bool sign_extend) {
  if (value.register_class == register_class) return value;
  if (value.register_class == RegisterClass::kPredicate ||
      register_class == RegisterClass::kPredicate) {
    malformed("it mixes up a predicate and a number");
  }
  return compute(value.is_wide() ? "cvt.u32.u64" : widening(sign_extend), {value});
}

Value Builder::adapt_result(Value target, ptx::Type type) {
  if (target.register_class == class_of(type)) return target;
  if (!target.is_wide() || type == ptx::Type::kPred) malformed("its result has the wrong type");
  const Value narrow = routine.new_register(RegisterClass::kWord);
  widenings_.push_back(factory.alu(widening(ptx::is_signed(type)), {target, narrow}));
  return narrow;
}

Value Builder::result(const ptx::Operand& operand, ptx::Type type) {
  if (operand.kind == Kind::kSink) return routine.new_register(class_of(type));
  return results(operand, type, 1)[0];
}

Symbol Builder::vector_register(const ptx::Operand& operand, unsigned count) {
  if (operand.kind == Kind::kName) {
    const Symbol found = symbol(operand.name);
    if (found.kind == Symbol::Kind::kRegisters && found.count == count) return found;
  }
  malformed(count == 1 ? "it needs a register" : text("it needs {} elements", count));
}

std::vector<Value> Builder::sources(const ptx::Operand& operand, ptx::Type type, unsigned count) {
  if (count == 1) return {source(operand, type)};
  std::vector<Value> values;
  values.reserve(count);
  const bool listed = operand.kind == Kind::kVector && operand.elements.size() == count;
  for (unsigned index = 0; index < count; ++index) {
    values.push_back(listed ? source(operand.elements[index], type)
                            : resize(vector_register(operand, count).part(index), class_of(type)));
  }
  return values;
}

std::vector<Value> Builder::results(const ptx::Operand& operand, ptx::Type type, unsigned count) {
  std::vector<Value> values;
  values.reserve(count);
  const bool listed = operand.kind == Kind::kVector && operand.elements.size() == count;
  for (unsigned index = 0; index < count; ++index) {
    values.push_back(listed ? result(operand.elements[index], type)
                            : adapt_result(vector_register(operand, count).part(index), type));
  }
  return values;
}

bool Builder::is_wide_register(const ptx::Operand& operand) {
  if (operand.kind == Kind::kVector) {
    return !operand.elements.empty() &&
           std::ranges::all_of(operand.elements,
                               [&](const ptx::Operand& each) { return is_wide_register(each); });
  }
  if (operand.kind != Kind::kName) return false;
  const std::optional<Symbol> found = scopes.find(operand.name);
  return found && found->kind == Symbol::Kind::kRegisters && found->first.is_wide();
}

Value Builder::address_of(const Symbol& memory, uint64_t offset, RegisterClass register_class) {
  const uint64_t address = memory.address + offset;
  if (memory.space == ptx::Space::kShared) return shared_address(address, register_class);
  if (!memory.first) return factory.literal(register_class, address);
  const Value sum =
      address == 0 ? memory.first : compute("add.s32", {memory.first, factory.word(address)});
  return resize(sum, register_class);
}

Value Builder::shared_address(uint64_t offset, RegisterClass register_class) {
  if (!context.program.maps_ranks) return factory.literal(register_class, offset);
  return factory.constant({.source = Constant::Source::kSharedAddress,
                           .register_class = register_class,
                           .value = offset});
}

Instr& Builder::emit_unguarded(const Instr& instr) {
  context.grow(1, function);
  Instr& added = block().code.emplace_back(instr);
  added.origin = origin;
  return added;
}

Instr& Builder::emit(const Instr& instr) {
  Instr& added = emit_unguarded(instr);
  added.guard = guard_;
  added.op.guard_flip = guard_negated_ ? kAllLanes : 0;
  return added;
}

Value Builder::compute(std::string_view mnemonic, std::vector<Value> sources) {
  const alu::Binding* binding = factory.binding(mnemonic);
  if (binding == nullptr) throw Unsupported{};
  const Value value = routine.new_register(class_of(binding->results[0]));
  sources.insert(sources.begin(), value);
  emit_unguarded(factory.alu(mnemonic, sources));
  return value;
}

Value Builder::read_special(Special special) {
  const Value value = routine.new_register(special >= Special::kClock ? RegisterClass::kWide
                                                                      : RegisterClass::kWord);
  Instr instr = InstrFactory::make(OpKind::kSpecial, {value});
  instr.op.mode = static_cast<uint32_t>(special);
  // The guard decides which lanes count as active, and when a clock is read.
  if (special >= Special::kActiveLanes) {
    emit(instr);
  } else {
    emit_unguarded(instr);
  }
  return value;
}

Value Builder::carry() {
  if (!carry_) carry_ = routine.new_register(RegisterClass::kPredicate);
  return carry_;
}

uint32_t Builder::new_block() {
  routine.blocks.emplace_back();
  return static_cast<uint32_t>(routine.blocks.size() - 1);
}

void Builder::switch_to(uint32_t next, bool falls_through) {
  if (falls_through) block().next = next;
  block_ = next;
}

}  // namespace warpwise::lower
