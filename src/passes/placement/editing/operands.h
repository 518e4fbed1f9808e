#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "passes/flow/flow_graph.h"

// What staging and probing share, and their parts.
namespace warpwise::passes::editing {

using ptx::Operand;
using Kind = ptx::Operand::Kind;

/// What a load, a store or an atomic moves for one lane.
struct AccessShape {
  explicit AccessShape(const ptx::Instruction& access);

  uint32_t bytes() const { return count * ptx::size_of(type); }
  /// The end of a load's mnemonic, as in ".v2.f32".
  std::string suffix() const;

  uint32_t count;
  ptx::Type type;
};

/// Of an instruction that has an address. For a copy, these are of the global one.
ptx::Space space_in(const ptx::Instruction& access);
const Operand& address_in(const ptx::Instruction& access);

inline bool is_zero(const Operand& value) {
  return value.kind == Kind::kInteger && value.value == 0;
}
Operand address_at(const Operand& base, int64_t offset = 0);
Operand vector_of(std::vector<Operand> elements);

/// The scalars in a list, a pair or a vector register. Sinks keep their places.
std::vector<Operand> scalars_of(const Operand& operand, const FlowGraph& graph);
/// The size of a scalar register, or 0 for any other operand.
uint32_t register_bytes(const Operand& operand, const FlowGraph& graph);

}  // namespace warpwise::passes::editing
