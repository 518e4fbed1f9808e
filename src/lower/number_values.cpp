#include "lower/number_values.h"

#include <algorithm>
#include <map>

#include "lower/control_flow.h"
#include "lower/definitions.h"

namespace warpwise::lower {
namespace {

/// Two instructions with the same key give the same value.
struct Computation {
  std::array<uint64_t, kMaxOperands> sources{};
  uint32_t block = kNoBlock;  // Set if a source is not steady, since versions hold only there.
  uint32_t mode = 0;
  std::string_view mnemonic;

  auto operator<=>(const Computation&) const = default;
};

bool is_repeatable(const Instr& instr) {
  const Op& op = instr.op;
  const bool pure = op.kind == OpKind::kSpecial ? op.mode_as<Special>() < Special::kActiveLanes
                                                : op.kind == OpKind::kAlu && !instr.is_move();
  const auto is_fixed = [](Value value) { return value.kind == Value::Kind::kFixed; };
  return pure && op.results == 1 && std::ranges::none_of(instr.values, is_fixed);
}

Computation computation_of(const Instr& instr, const Definitions& definitions) {
  Computation key{.mode = instr.op.mode, .mnemonic = instr.mnemonic};
  for (unsigned index = 0; index < instr.op.sources; ++index) {
    const Value source = instr.sources()[index];
    key.sources[index] = uint64_t{source.index} * 2 + (source.is_constant() ? 1 : 0);
    if (definitions.steady(source)) continue;
    key.sources[index] |= uint64_t{definitions.version(source)} << 32;
    key.block = definitions.block();
  }
  return key;
}

}  // namespace

void number_values(Routine& routine, InstrFactory& factory) {
  const ControlFlow flow(routine);
  Definitions definitions(routine);
  std::map<Computation, std::pair<Value, uint32_t>> holders;
  definitions.walk([&](Instr& instr) {
    for (Value& source : instr.sources()) {
      const Instr* move = definitions.of(source);
      if (move != nullptr && move->is_move() && definitions.steady(source) &&
          definitions.steady(move->values[1])) {
        source = move->values[1];
      }
    }
    if (!is_repeatable(instr)) return;
    const Value result = instr.values[0];
    auto& [holder, block] = holders[computation_of(instr, definitions)];
    if (holder && flow.dominates(block, definitions.block())) {
      replace(instr, factory.move(result, holder));
    } else if (definitions.steady(result)) {
      holder = result;
      block = definitions.block();
    }
  });
}

}  // namespace warpwise::lower
