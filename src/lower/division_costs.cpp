#include "lower/division_costs.h"

#include <map>

#include "lower/control_flow.h"
#include "lower/definitions.h"

namespace warpwise::lower {

void share_reciprocals(Routine& routine) {
  constexpr uint8_t kReciprocalOperations = 8;
  const ControlFlow flow(routine);
  Definitions definitions(routine);
  std::vector<uint32_t> written_in(routine.registers.size());
  std::map<std::pair<Value::Kind, uint32_t>, uint32_t> divided_in;
  definitions.walk([&](Instr& instr) {
    const uint32_t block = definitions.block();
    for (const Value result : instr.results()) {
      if (result.is_register()) written_in[result.index] = block;
    }
    const Value divisor = instr.values[2];
    if (!is_integer(&instr, "div", 32) && !is_integer(&instr, "rem", 32)) return;
    if (!definitions.steady(divisor) || instr.paired) return;

    const uint32_t loop = flow.loop[block];
    const bool invariant =
        loop != kNoBlock && (divisor.is_constant() || written_in[divisor.index] < loop);
    const auto [earlier, first] = divided_in.try_emplace({divisor.kind, divisor.index}, block);
    if (!invariant && (first || !flow.dominates(earlier->second, block))) return;
    // What is left is a chain of multiplies and corrections.
    const auto left = static_cast<uint8_t>(instr.op.cost.operations - kReciprocalOperations);
    const auto half = static_cast<uint8_t>(left / 2);
    instr.op.cost = {spec::Pipe::kAlu, left, half, half};
    instr.paired = true;
  });
}

}  // namespace warpwise::lower
