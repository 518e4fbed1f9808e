#pragma once

#include "alu/instructions/logic.h"

namespace warpwise::alu::logic {

/// A predicate holds a whole warp, so a bitwise rule runs once for all lanes.
template <auto Rule, size_t... kSource>
void on_predicates(const Operand* operands, const Registers& registers, LaneMask mask,
                   uint32_t /*mode*/) {
  registers.write_predicate(operands[0], Rule(registers.predicate(operands[kSource])...), mask);
}

inline LaneMask same(LaneMask a) { return a; }

constexpr Handler kAndPredicates = on_predicates<bit_and<LaneMask>, 1, 2>;
constexpr Handler kOrPredicates = on_predicates<bit_or<LaneMask>, 1, 2>;
constexpr Handler kXorPredicates = on_predicates<bit_xor<LaneMask>, 1, 2>;
constexpr Handler kNotPredicate = on_predicates<bit_not<LaneMask>, 1>;
constexpr Handler kMovePredicate = on_predicates<same, 1>;

}  // namespace warpwise::alu::logic
