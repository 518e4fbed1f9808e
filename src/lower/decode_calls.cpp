// Calls, their parameters, and the stack.
//
// Arguments and results of every type pass as 32-bit words, in registers that all routines share.
#include "base/error.h"
#include "lower/decoders.h"

namespace warpwise::lower {
namespace {

using alu::RegisterClass;
using ptx::Type;

constexpr uint64_t kMaxArgumentBytes = 32768;
constexpr uint64_t kMaxAllocaAlignment = 1 << 23;  // From the PTX manual.

struct ServiceRow {
  std::string_view name;
  Service service;
  uint32_t result_words;
  uint32_t argument_words;
};

constexpr auto kServices = std::to_array<ServiceRow>({
    {"vprintf", Service::kPrintf, 1, 4},
    {"__assertfail", Service::kAssertFail, 0, 7},
    {"malloc", Service::kMalloc, 2, 2},
    {"__cuda_syscall_aligned_malloc", Service::kMalloc, 2, 4},
    {"free", Service::kFree, 0, 2},
    {kRuntimeService, Service::kRuntime, 3, 3},
});

struct Signature {
  const std::vector<ptx::Variable>* results;
  const std::vector<ptx::Variable>* parameters;
};

uint32_t words_in(const ptx::Variable& variable) {
  // Each element of a vector register has a word of its own, however narrow it is.
  const uint64_t least = variable.space == ptx::Space::kReg ? variable.vector_width : 0;
  return static_cast<uint32_t>(std::max(divide_up(variable.size(), 4), least));
}

Value shared_word(Builder& builder, uint32_t index) {
  builder.context.argument_words = std::max(builder.context.argument_words, index + 1);
  return argument_word(index);
}

/// Machine code computes most arguments in place, so these moves are not charged.
void pass(Builder& builder, Value to, Value from) {
  builder.emit(builder.factory.move(to, from)).op.cost.operations = 0;
}

/// Copies a value into the argument words, from `first` on. Returns their number.
uint32_t send(Builder& builder, const Symbol& value, uint32_t first) {
  uint32_t next = first;
  for (uint32_t index = 0; index < value.count; ++index) {
    Value part = value.part(index);
    if (part.register_class == RegisterClass::kPredicate) {
      part = builder.compute("selp.b32", {builder.factory.word(1), builder.factory.word(0), part});
    }
    const Value low = shared_word(builder, next++);
    if (part.is_wide()) {
      builder.emit(
          builder.factory.alu("unpack.b64.b32", {low, shared_word(builder, next++), part}));
    } else {
      pass(builder, low, part);
    }
  }
  return next - first;
}

Symbol argument_value(Builder& builder, const ptx::Operand& operand, const ptx::Variable& formal) {
  if (operand.kind == ptx::Operand::Kind::kName) {
    const std::optional<Symbol> symbol = builder.scopes.find(operand.name);
    if (symbol && symbol->count > 0) return *symbol;
  }
  return {.first = builder.source(operand, formal.type), .count = 1};
}

Signature signature_of(Builder& builder, const ptx::CallSite& site) {
  std::string_view name = site.callee;
  if (!site.prototype.empty()) {
    if (const std::optional<Symbol> symbol = builder.scopes.find(site.prototype)) {
      if (symbol->prototype != nullptr) {
        return {&symbol->prototype->results, &symbol->prototype->parameters};
      }
      if (symbol->targets != nullptr && !symbol->targets->targets.empty()) {
        name = symbol->targets->targets[0];
      }
    } else if (const auto candidates = builder.context.calls.candidates(site);
               !candidates.empty()) {
      name = candidates[0]->name;
    }
  }
  const ptx::Function* function = builder.context.module.find_function(name);
  if (function == nullptr || function->is_kernel) {
    builder.malformed(text("'{}' is not a function", name));
  }
  return {&function->results, &function->parameters};
}

Instr service_call(Builder& builder, std::string_view name) {
  for (const ServiceRow& row : kServices) {
    if (row.name != name) continue;
    const auto words = [&](uint32_t count) {
      std::vector<Value> values(count);
      for (uint32_t index = 0; index < count; ++index) values[index] = shared_word(builder, index);
      return values;
    };
    Instr instr =
        InstrFactory::make(OpKind::kService, words(row.result_words), words(row.argument_words));
    instr.op.mode = static_cast<uint32_t>(row.service);
    return instr;
  }
  throw Unsupported{text("call to '{}', which no module defines", name)};
}

Instr call_by_address(Builder& builder, const ptx::CallSite& site) {
  KernelContext& context = builder.context;
  std::vector<Target> table;
  for (const ptx::Function* function : context.calls.candidates(site)) {
    if (const std::optional<uint64_t> address = context.address_of(*function)) {
      table.push_back({*address, context.calls.index_of(*function)});
    }
  }
  std::ranges::sort(table, {}, &Target::key);
  const Symbol pointer = builder.symbol(site.callee);
  if (pointer.kind != Symbol::Kind::kRegisters) builder.malformed("it needs a register to call");

  Instr instr = InstrFactory::make(OpKind::kCallAddress, {},
                                   {builder.resize(pointer.first, RegisterClass::kWide)});
  instr.op.target = static_cast<uint32_t>(context.program.target_tables.size());
  context.program.target_tables.push_back(std::move(table));
  return instr;
}

Instr call_by_name(Builder& builder, std::string_view name) {
  const ptx::Function& callee = *builder.context.module.find_function(name);
  if (!callee.has_body) return service_call(builder, name);
  Instr instr = InstrFactory::make(OpKind::kCall);
  instr.op.target = builder.context.calls.index_of(callee);
  return instr;
}

uint32_t word_index(Builder& builder, const Symbol& words, uint64_t offset, Type type) {
  const unsigned bytes = ptx::size_of(type);
  if (offset % std::min(bytes, 4U) != 0 || offset / 4 + divide_up(bytes, 4) > words.count) {
    builder.malformed("it is misaligned, or outside the parameter");
  }
  return static_cast<uint32_t>(offset / 4);
}

}  // namespace

Symbol declare_words(Builder& builder, const ptx::Variable& variable) {
  if (variable.size() > kMaxArgumentBytes) {
    builder.reject(variable.position, text("parameter '{}' is larger than {} bytes", variable.name,
                                           kMaxArgumentBytes));
  }
  builder.context.grow(words_in(variable), builder.function);
  const Symbol symbol =
      builder.scopes.new_registers(Symbol::Kind::kWords, RegisterClass::kWord, words_in(variable));
  builder.scopes.define(variable.name, symbol);
  return symbol;
}

Value read_words(Builder& builder, const Symbol& words, uint64_t offset, Type type) {
  const uint32_t index = word_index(builder, words, offset, type);
  const unsigned bytes = ptx::size_of(type);
  if (bytes == 4) return words.part(index);
  if (bytes == 8)
    return builder.compute("pack.b64.b32", {words.part(index), words.part(index + 1)});
  return builder.compute(ptx::is_signed(type) ? "bfe.s32" : "bfe.u32",
                         {words.part(index), builder.factory.word(offset % 4 * 8),
                          builder.factory.word(uint64_t{bytes} * 8)});
}

void write_words(Builder& builder, const Symbol& words, uint64_t offset, Type type, Value data) {
  InstrFactory& factory = builder.factory;
  const uint32_t index = word_index(builder, words, offset, type);
  const Value word = words.part(index);
  const uint64_t bytes = ptx::size_of(type);
  if (bytes == 4) {
    pass(builder, word, data);
  } else if (bytes == 8) {
    builder.emit(factory.alu("unpack.b64.b32", {word, words.part(index + 1), data}));
  } else {
    builder.emit(factory.alu(
        "bfi.b32", {word, data, word, factory.word(offset % 4 * 8), factory.word(bytes * 8)}));
  }
}

uint32_t receive_argument(Builder& builder, const Symbol& parameter, uint32_t first) {
  uint32_t next = first;
  for (uint32_t index = 0; index < parameter.count; ++index) {
    const Value part = parameter.part(index);
    const Value low = shared_word(builder, next++);
    if (part.is_wide()) {
      builder.emit(builder.factory.alu("pack.b64.b32", {part, low, shared_word(builder, next++)}));
    } else if (part.register_class == RegisterClass::kPredicate) {
      builder.emit(builder.factory.alu("setp.ne.b32", {part, low, builder.factory.word(0)}));
    } else {
      pass(builder, part, low);
    }
  }
  return next - first;
}

void emit_return(Builder& builder) {
  uint32_t next = 0;
  for (const Symbol& result : builder.returned) next += send(builder, result, next);
  emit_terminator(builder,
                  InstrFactory::make(builder.function.is_kernel ? OpKind::kExit : OpKind::kReturn));
}

void decode_return(Builder& builder, Modifiers& modifiers) {
  modifiers.take("uni");
  modifiers.require_none_left();
  emit_return(builder);
}

void decode_call(Builder& builder, Modifiers& modifiers) {
  modifiers.take("uni");
  modifiers.require_none_left();
  const std::optional<ptx::CallSite> site = ptx::CallSite::of(builder.instruction());
  if (!site) builder.malformed("it needs (results), a function and (arguments)");
  const Signature signature = signature_of(builder, *site);
  if (site->arguments.size() > signature.parameters->size() ||
      site->results.size() > signature.results->size()) {
    builder.malformed("it does not match the function's declaration");
  }

  const Instr call = site->prototype.empty() ? call_by_name(builder, site->callee)
                                             : call_by_address(builder, *site);
  uint32_t next = 0;
  for (size_t index = 0; index < site->arguments.size(); ++index) {
    const ptx::Variable& formal = (*signature.parameters)[index];
    next += send(builder, argument_value(builder, site->arguments[index], formal), next);
  }
  if (call.op.kind == OpKind::kService && call.op.mode_as<Service>() == Service::kAssertFail) {
    return emit_terminator(builder, call);
  }
  builder.emit(call);
  if (site->results.size() > 1) builder.hold_guard();
  next = 0;
  for (size_t index = 0; index < site->results.size(); ++index) {
    const ptx::Operand& result = site->results[index];
    next += result.kind == ptx::Operand::Kind::kSink
                ? words_in((*signature.results)[index])
                : receive_argument(builder, builder.symbol(result.name), next);
  }
}

void decode_alloca(Builder& builder, Modifiers& modifiers) {
  modifiers.take("local");
  const Type type = modifiers.take_type();
  const uint64_t alignment =
      builder.instruction().operands.size() > 2 ? builder.operand(2).value : 1;
  if (!std::has_single_bit(alignment) || alignment > kMaxAllocaAlignment) {
    builder.malformed(text("its alignment must be a power of two up to {}", kMaxAllocaAlignment));
  }
  for (const Instr& instr : builder.factory.align_stack(static_cast<uint32_t>(alignment))) {
    builder.emit(instr);
  }
  const Value bytes =
      builder.resize(builder.source(builder.operand(1), type), RegisterClass::kWord);
  const Value address = builder.result(builder.operand(0), Type::kU32);
  builder.emit(
      InstrFactory::make(OpKind::kAlloca, {address, kStackPointer}, {bytes, kStackPointer}));
  builder.uses_alloca = true;
}

void decode_stacksave(Builder& builder, Modifiers& modifiers) {
  modifiers.take_type();
  builder.move(builder.result(builder.operand(0), Type::kU32), kStackPointer);
  builder.uses_alloca = true;
}

void decode_stackrestore(Builder& builder, Modifiers& modifiers) {
  modifiers.take_type();
  builder.move(kStackPointer, builder.source(builder.operand(0), Type::kU32));
}

}  // namespace warpwise::lower
