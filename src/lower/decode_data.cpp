// Instructions that compute a value from registers alone.
#include "base/error.h"
#include "lower/decoders.h"
#include "lower/special_registers.h"

namespace warpwise::lower {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Space;
using ptx::Type;

/// The elements of a list in braces or of a vector register; 0 for a scalar.
unsigned element_count(Builder& builder, const ptx::Operand& operand) {
  size_t count = operand.elements.size();
  if (operand.kind == Kind::kName) {
    const std::optional<Symbol> symbol = builder.scopes.find(operand.name);
    count = symbol && symbol->kind == Symbol::Kind::kRegisters ? symbol->count : 0;
  }
  return count > 1 ? static_cast<unsigned>(count) : 0;
}

/// A list of the elements of %tid and its like. Any other operand stays as it is.
ptx::Operand spelled_out(const ptx::Operand& operand) {
  if (operand.kind != Kind::kName || !is_special_vector(operand.name)) return operand;
  ptx::Operand list{.kind = Kind::kVector};
  for (const char element : {'x', 'y', 'z', 'w'}) {
    list.elements.push_back({.kind = Kind::kName, .name = text("{}.{}", operand.name, element)});
  }
  return list;
}

void move_elements(Builder& builder, Type type, unsigned count) {
  if (type == Type::kPred) throw Unsupported{};
  // Through copies, since the two sides may name the same registers in another order.
  std::vector<Value> from = builder.sources(spelled_out(builder.operand(1)), type, count);
  for (Value& value : from)
    value = builder.compute(value.is_wide() ? "mov.b64" : "mov.b32", {value});
  const std::vector<Value> to = builder.results(builder.operand(0), type, count);
  for (unsigned index = 0; index < count; ++index) builder.move(to[index], from[index]);
}

void pack_or_unpack(Builder& builder, Type whole, unsigned parts, bool packs) {
  const unsigned bits = ptx::size_of(whole) * 8;
  const std::string mnemonic = text("{}.b{}.b{}", packs ? "pack" : "unpack", bits, bits / parts);
  const alu::Binding* binding = builder.factory.binding(mnemonic);
  if (binding == nullptr || binding->results.size() + binding->sources.size() != parts + 1) {
    throw Unsupported{};
  }
  const std::vector<Value> from =
      builder.sources(builder.operand(1), binding->sources[0], packs ? parts : 1);
  std::vector<Value> operands =
      builder.results(builder.operand(0), binding->results[0], packs ? 1 : parts);
  operands.insert(operands.end(), from.begin(), from.end());
  builder.emit(builder.factory.alu(mnemonic, operands));
}

/// A .b128 register is two wide ones, and each is made of two of the four words.
void pack_or_unpack_quad(Builder& builder, bool packs) {
  const std::vector<Value> from = packs ? builder.sources(builder.operand(1), Type::kB32, 4)
                                        : builder.sources(builder.operand(1), Type::kB64, 2);
  const std::vector<Value> to = packs ? builder.results(builder.operand(0), Type::kB64, 2)
                                      : builder.results(builder.operand(0), Type::kB32, 4);
  for (size_t half = 0; half < 2; ++half) {
    builder.emit(
        packs
            ? builder.factory.alu("pack.b64.b32", {to[half], from[2 * half], from[2 * half + 1]})
            : builder.factory.alu("unpack.b64.b32", {to[2 * half], to[2 * half + 1], from[half]}));
  }
}

}  // namespace

void decode_alu(Builder& builder, Modifiers& modifiers) {
  const ptx::Instruction& instruction = builder.instruction();
  const bool paired = !instruction.operands.empty() && instruction.operands[0].kind == Kind::kPair;
  const unsigned written = paired ? 2 : 1;
  const alu::Binding* binding = builder.factory.binding(instruction.mnemonic, written);
  const bool writes_carry = instruction.has("cc");
  if (binding == nullptr || binding->results.size() != written + (writes_carry ? 1 : 0)) {
    throw Unsupported{};
  }
  modifiers.take_all();

  const std::string_view opcode = instruction.opcode();
  const bool reads_carry = opcode == "addc" || opcode == "subc" || opcode == "madc";
  const size_t source_count = binding->sources.size() - (reads_carry ? 1 : 0);
  builder.expect_operands(1 + source_count);

  std::vector<Value> operands;
  for (unsigned index = 0; index < written; ++index) {
    const ptx::Operand& first = builder.operand(0);
    operands.push_back(
        builder.result(paired ? first.elements[index] : first, binding->results[index]));
  }
  if (writes_carry) operands.push_back(builder.carry());
  for (size_t index = 0; index < source_count; ++index) {
    operands.push_back(builder.source(builder.operand(1 + index), binding->sources[index]));
  }
  if (reads_carry) operands.push_back(builder.carry());
  builder.emit(builder.factory.alu(instruction.mnemonic, operands, written));
}

void decode_mov(Builder& builder, Modifiers& modifiers) {
  builder.expect_operands(2);
  const unsigned width = modifiers.take_vector_width();
  const Type type = modifiers.take_type();
  if (type == Type::kB128) {
    if (element_count(builder, builder.operand(0)) == 4) return pack_or_unpack_quad(builder, false);
    if (element_count(builder, builder.operand(1)) == 4) return pack_or_unpack_quad(builder, true);
    return move_elements(builder, Type::kB64, 2);
  }
  if (width > 1) return move_elements(builder, type, width);
  if (const unsigned parts = element_count(builder, builder.operand(0))) {
    return pack_or_unpack(builder, type, parts, false);
  }
  if (const unsigned parts = element_count(builder, builder.operand(1))) {
    return pack_or_unpack(builder, type, parts, true);
  }
  const Value from = builder.source(builder.operand(1), type);
  builder.move(builder.result(builder.operand(0), type), from);
}

void decode_cvta(Builder& builder, Modifiers& modifiers) {
  builder.expect_operands(2);
  const bool from_generic = modifiers.take("to");
  Space space = modifiers.take_space();
  if (modifiers.take_type() != Type::kU64 || space == Space::kGeneric) throw Unsupported{};
  // A function's parameter has its address in the local space.
  if (space == Space::kParam && !builder.function.is_kernel) space = Space::kLocal;

  const Value from = builder.source(builder.operand(1), Type::kU64);
  const Value to = builder.result(builder.operand(0), Type::kU64);
  if (space == Space::kConst && !from_generic) {
    // The address is generic already, unless it came from an initialiser or a 32-bit register.
    builder.emit(builder.factory.alu("or.b64", {to, from, constant_space(builder)})).op.cost = {};
    return;
  }
  const uint64_t window = window_of(space);
  if (window == 0) return builder.move(to, from);
  const Value step = builder.factory.wide(from_generic ? 0 - window : window);
  // Only the upper half changes, which takes one machine operation.
  builder.emit(builder.factory.alu("add.s64", {to, from, step})).op.cost = {};
}

void decode_isspacep(Builder& builder, Modifiers& modifiers) {
  builder.expect_operands(2);
  InstrFactory& factory = builder.factory;
  const Space space = modifiers.take_space();
  if (space == Space::kGeneric) throw Unsupported{};

  constexpr uint64_t kWindowBytes = uint64_t{1} << 32;
  Value begin = factory.wide(window_of(space));
  uint64_t bytes = kWindowBytes;
  if (space == Space::kGlobal) {
    // Kernel parameters count as global, so only the two windows before theirs do not.
    begin = factory.wide(kSharedWindow);
    bytes = kParamWindow - kSharedWindow;
  } else if (space == Space::kConst) {
    begin = constant_space(builder);
    bytes = kConstantSpaceBytes;
  } else if (space == Space::kShared && builder.context.program.maps_ranks &&
             !builder.instruction().has("shared::cluster")) {
    begin = builder.shared_address(kSharedWindow, alu::RegisterClass::kWide);
    bytes = uint64_t{1} << kRankShift;
  }
  const Value offset =
      builder.compute("sub.s64", {builder.source(builder.operand(1), Type::kU64), begin});
  builder.emit(
      factory.alu(space == Space::kGlobal ? "setp.ge.u64" : "setp.lt.u64",
                  {builder.result(builder.operand(0), Type::kPred), offset, factory.wide(bytes)}));
}

}  // namespace warpwise::lower
