#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "passes/placement/arrays.h"
#include "passes/placement/editing/emitter.h"

namespace warpwise::passes::editing {

/// The declaration that `name` has in the kernel's body, its parameters or its module, or null.
const ptx::Variable* declaration_in(const KernelArrays& kernel, std::string_view name);
bool is_constant(const KernelArrays& kernel, const Array& array);

/// A copy of a kernel on its way to a module of its own.
class Editor {
 public:
  /// The new kernel has `words` more parameters. Throws a Refusal if they do not fit.
  Editor(const KernelArrays& kernel, uint32_t words);

  /// For code that runs before all the rest.
  Emitter entry() { return {graph, entry_, graph.blocks[0].position}; }
  /// A register with one of the new parameters, or with its lower half.
  Operand parameter(uint32_t word, ptx::Type type = ptx::Type::kU64);

  /// The code takes the address of a global variable from a register, and the variable goes.
  void replace_variable(const std::string& name, Operand address);
  /// Takes away a variable's initialiser, since its contents come from elsewhere.
  void clear_variable(const std::string& name);
  /// Only the variable's address is still of use, and it goes if no code names it.
  void shrink_variable(const std::string& name);

  ptx::Module finish() &&;

  ptx::Module module;
  FlowGraph graph;

 private:
  ptx::Variable& variable_named(const std::string& name);
  void substitute_addresses(FlowBlock& block);
  void remove_idle_variables();

  size_t first_word_;
  Code entry_;
  std::map<std::pair<uint32_t, ptx::Type>, Operand> parameters_;
  std::map<std::string, Operand> addresses_;
  std::set<std::string> shrunk_;
};

}  // namespace warpwise::passes::editing
