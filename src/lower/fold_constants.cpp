#include "lower/fold_constants.h"

#include <algorithm>
#include <cstring>

#include "alu/float_mode.h"
#include "lower/definitions.h"

namespace warpwise::lower {
namespace {

/// Runs the instruction on one lane, so that folding cannot give other bits than a run would.
std::optional<uint64_t> evaluate(const Instr& instr, const InstrFactory& factory) {
  constexpr uint32_t kStride = RegisterLayout::kWideBytes;
  const auto is_literal = [&](Value value) { return factory.literal_of(value).has_value(); };
  if (instr.op.kind != OpKind::kAlu || instr.op.results != 1 || instr.is_move() ||
      !std::ranges::all_of(instr.sources(), is_literal)) {
    return std::nullopt;
  }
  alignas(64) std::array<std::byte, size_t{kMaxOperands} * kStride> storage{};
  std::array<alu::Operand, kMaxOperands> operands{};
  for (uint32_t index = 1; index <= instr.op.sources; ++index) {
    const uint64_t bits = factory.literal_of(instr.values[index]).value_or(0);
    operands[index] = index * kStride;
    std::memcpy(&storage[operands[index]], &bits, sizeof bits);
  }
  const alu::FloatModeGuard default_mode;
  instr.op.handler(operands.data(), {storage.data(), nullptr}, 1, instr.op.mode);
  uint64_t result = 0;
  std::memcpy(&result, storage.data(), sizeof result);
  return result;
}

/// `[x + 4]` in place of `y = x + 4; [y]`. Machine code has 24 bits for it.
void fold_displacement(Instr& access, const Definitions& definitions, const InstrFactory& factory) {
  constexpr int64_t kReach = int64_t{1} << 23;
  Value& base = access.sources()[0];
  const Instr* sum = definitions.of(base);
  if (!is_integer(sum, "add", base.is_wide() ? 64 : 32)) return;
  for (const unsigned side : {2U, 1U}) {
    const std::optional<uint64_t> bits = factory.literal_of(sum->values[side]);
    if (!bits) continue;
    // A pointer that a loop steps would have to keep its old value beside the new.
    if (!definitions.steady(sum->values[3 - side]) && definitions.reads(base) > 1) return;
    const int64_t step = base.is_wide() ? static_cast<int64_t>(*bits) : static_cast<int32_t>(*bits);
    const int64_t before = access.op.access.displacement;
    if (step < -kReach - before || step >= kReach - before) return;
    access.op.access.displacement = static_cast<int32_t>(before + step);
    base = sum->values[3 - side];
    return;
  }
}

/// The offset that a load reads in the constant space, if that is fixed and cannot fault.
std::optional<uint32_t> fixed_constant_offset(const Instr& instr, const InstrFactory& factory) {
  const Access& access = instr.op.access;
  if (instr.op.kind != OpKind::kLoad || access.space != ptx::Space::kConst) return std::nullopt;
  const std::optional<uint64_t> base = factory.literal_of(instr.sources()[0]);
  if (!base) return std::nullopt;
  const auto offset = static_cast<uint32_t>(*base) + static_cast<uint32_t>(access.displacement);
  if (offset % access.bytes() != 0 || !factory.in_constant_variable(offset, access.bytes())) {
    return std::nullopt;
  }
  return offset;
}

void make_constant_operands(Block& block, InstrFactory& factory) {
  std::vector<Instr> code;
  code.reserve(block.code.size());
  for (const Instr& instr : block.code) {
    std::optional<uint32_t> offset = fixed_constant_offset(instr, factory);
    if (!offset) {
      code.push_back(instr);
      continue;
    }
    const Access& access = instr.op.access;
    for (const Value to : instr.results()) {
      const Value from = factory.constant({Constant::Source::kConstantMemory, to.register_class,
                                           access.element_bytes, access.sign_extend, *offset});
      replace(code.emplace_back(instr), factory.move(to, from));
      *offset += access.element_bytes;
    }
  }
  block.code = std::move(code);
}

}  // namespace

void fold_constants(Routine& routine, InstrFactory& factory) {
  Definitions definitions(routine);
  definitions.walk([&](Instr& instr) {
    for (Value& source : instr.sources()) {
      const Instr* move = definitions.of(source);
      if (move != nullptr && move->is_move() && move->values[1].is_constant()) {
        source = move->values[1];
      }
    }
    if (const std::optional<uint64_t> bits = evaluate(instr, factory)) {
      const Value to = instr.values[0];
      replace(instr, factory.move(to, factory.literal(to.register_class, *bits)));
    } else if (instr.op.access.bytes() != 0) {
      fold_displacement(instr, definitions, factory);
    }
  });
  for (Block& block : routine.blocks) make_constant_operands(block, factory);
}

}  // namespace warpwise::lower
