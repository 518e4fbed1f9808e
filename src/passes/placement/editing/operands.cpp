#include "passes/placement/editing/operands.h"

#include <utility>

#include "base/error.h"
#include "passes/placement/analysis/memory_use.h"

namespace warpwise::passes::editing {

AccessShape::AccessShape(const ptx::Instruction& access)
    : count(analysis::vector_width_of(access)), type(analysis::type_of(access)) {
  // Atomics have these types, and loads do not.
  if (type == ptx::Type::kF16 || type == ptx::Type::kBf16) type = ptx::Type::kB16;
  if (type == ptx::Type::kF16x2 || type == ptx::Type::kBf16x2) type = ptx::Type::kB32;
}

std::string AccessShape::suffix() const {
  return text("{}.{}", count > 1 ? text(".v{}", count) : "", ptx::name_of(type));
}

ptx::Space space_in(const ptx::Instruction& access) {
  return analysis::memory_use_of(access).value().space;
}

const Operand& address_in(const ptx::Instruction& access) {
  return access.operands[analysis::memory_use_of(access).value().operand];
}

Operand address_at(const Operand& base, int64_t offset) {
  return {.kind = Kind::kAddress, .name = base.name, .value = static_cast<uint64_t>(offset)};
}

Operand vector_of(std::vector<Operand> elements) {
  return {.kind = Kind::kVector, .elements = std::move(elements)};
}

std::vector<Operand> scalars_of(const Operand& operand, const FlowGraph& graph) {
  std::vector<Operand> scalars;
  for (const Operand& element : operand.elements) {
    for (Operand& scalar : scalars_of(element, graph)) scalars.push_back(std::move(scalar));
  }
  if (!scalars.empty()) return scalars;
  const ptx::Variable* variable = graph.find_variable(operand.name);
  if (variable == nullptr || register_bytes(operand, graph) != 0) return {operand};
  for (const char component : std::string_view("xyzw").substr(0, variable->vector_width)) {
    scalars.push_back(named(operand.name + '.' + component));
  }
  return scalars;
}

uint32_t register_bytes(const Operand& operand, const FlowGraph& graph) {
  const ptx::Variable* variable = graph.find_variable(operand.name);
  if (variable == nullptr || variable->space != ptx::Space::kReg) return 0;
  const bool is_scalar = variable->vector_width == 1 || operand.name.find('.') != std::string::npos;
  return is_scalar ? ptx::size_of(variable->type) : 0;
}

}  // namespace warpwise::passes::editing
