#include "lower/address.h"

#include "base/error.h"
#include "lower/integer_op.h"

namespace warpwise::lower {

using alu::RegisterClass;
using ptx::Space;

void drop_cache_hints(Modifiers& modifiers) {
  modifiers.drop_prefixed("L1::");
  modifiers.drop_prefixed("L2::");
}

const ptx::Operand& address_operand(Builder& builder, size_t index) {
  const ptx::Operand& operand = builder.operand(index);
  if (operand.kind != ptx::Operand::Kind::kAddress) builder.malformed("it needs an [address]");
  return operand;
}

Address resolve(Builder& builder, const ptx::Operand& operand, Space space) {
  // A function's parameter has its address in the local space.
  if (space == Space::kParam && !builder.function.is_kernel) space = Space::kLocal;
  const Symbol symbol = operand.name.empty() ? Symbol{.kind = Symbol::Kind::kMemory, .space = space}
                                             : builder.symbol(operand.name);
  const bool variable = symbol.kind == Symbol::Kind::kMemory;
  if (variable && space == Space::kGeneric) space = symbol.space;
  const bool needs_wide = space == Space::kGeneric || space == Space::kGlobal;
  const RegisterClass width = needs_wide ? RegisterClass::kWide : RegisterClass::kWord;

  Address address;
  uint64_t offset = operand.value;
  if (variable) {
    address.base = symbol.first ? symbol.first : builder.address_of(symbol, 0, width);
    if (symbol.first) offset += symbol.address;
  } else if (symbol.kind == Symbol::Kind::kRegisters && symbol.count == 1) {
    address.base = symbol.first;
  } else {
    builder.malformed(text("'{}' is not an address in that space", operand.name));
  }

  address.base = builder.resize(address.base, width);
  int64_t displacement = as_signed(offset, address.base);
  // Later stages add the offsets of an access's parts, which must not overflow.
  constexpr int64_t kReach = int64_t{1} << 30;
  if (displacement > kReach || displacement < -kReach) {
    const Value step = builder.factory.literal(width, offset);
    address.base = builder.compute(needs_wide ? "add.s64" : "add.s32", {address.base, step});
    displacement = 0;
  }
  address.access.displacement = static_cast<int32_t>(displacement);
  address.access.space = space;
  address.access.in_cluster =
      space == Space::kShared && builder.instruction().has("shared::cluster");
  return address;
}

Value flat_address(Builder& builder, const ptx::Operand& operand, Space space) {
  const Address address = resolve(builder, operand, space);
  auto step = static_cast<uint64_t>(int64_t{address.access.displacement});
  Value base = address.base;
  if (space != Space::kShared) {
    base = builder.resize(base, RegisterClass::kWide);
    step += window_of(address.access.space);
    if (address.access.space == Space::kConst) {
      base = builder.compute("or.b64", {base, constant_space(builder)});
    }
  }
  if (step == 0) return base;
  return builder.compute(base.is_wide() ? "add.s64" : "add.s32",
                         {base, builder.factory.literal(base.register_class, step)});
}

uint64_t window_of(Space space) {
  switch (space) {
    case Space::kShared: return kSharedWindow;
    case Space::kLocal: return kLocalWindow;
    case Space::kParam: return kParamWindow;
    default: return 0;
  }
}

Value constant_space(Builder& builder) {
  return builder.factory.constant({Constant::Source::kConstantSpace, alu::RegisterClass::kWide});
}

}  // namespace warpwise::lower
