#include "passes/placement/editing/editor.h"

#include <algorithm>

#include "base/bits.h"
#include "base/error.h"
#include "passes/placement/binding.h"
#include "ptx/rename.h"

namespace warpwise::passes::editing {
namespace {

void require_room_for(const std::vector<ptx::Variable>& parameters, const ptx::Module& module) {
  const bool has_large = std::pair(module.version_major, module.version_minor) >= std::pair(8U, 1U);
  const uint64_t limit = has_large ? 32764 : 4096;
  uint64_t end = 0;
  for (const ptx::Variable& each : parameters) end = round_up(end, each.alignment()) + each.size();
  if (end > limit) throw Refusal{text("its parameters would take more than {} bytes", limit)};
}

}  // namespace

const ptx::Variable* declaration_in(const KernelArrays& kernel, std::string_view name) {
  const ptx::Variable* own = kernel.graph.find_variable(name);
  return own != nullptr ? own : kernel.module.find_variable(name);
}

bool is_constant(const KernelArrays& kernel, const Array& array) {
  return !array.variable.empty() &&
         declaration_in(kernel, array.variable)->space == ptx::Space::kConst;
}

Editor::Editor(const KernelArrays& kernel, uint32_t words)
    : module(kernel.module),
      graph(kernel.graph),

      first_word_(graph.parameters.size()) {
  for (uint32_t word = 0; word < words; ++word) {
    graph.parameters.push_back(
        {.name = graph.new_name(kWordStem), .space = ptx::Space::kParam, .type = ptx::Type::kU64});
  }
  require_room_for(graph.parameters, module);
}

Operand Editor::parameter(uint32_t word, ptx::Type type) {
  const auto [place, is_new] = parameters_.try_emplace({word, type});
  if (is_new) {
    place->second = entry().new_register(type);
    entry().emit(text("ld.param.{}", ptx::name_of(type)),
                 {place->second, address_at(named(graph.parameters[first_word_ + word].name))});
  }
  return place->second;
}

ptx::Variable& Editor::variable_named(const std::string& name) {
  return *std::ranges::find(module.variables, name, &ptx::Variable::name);
}

void Editor::replace_variable(const std::string& name, Operand address) {
  shrink_variable(name);
  addresses_[name] = std::move(address);
}

void Editor::clear_variable(const std::string& name) {
  ptx::Variable& variable = variable_named(name);
  variable.initializer.reset();
  variable.managed = false;
  if (variable.linkage == ptx::Linkage::kExtern) variable.linkage = ptx::Linkage::kInternal;
}

void Editor::shrink_variable(const std::string& name) {
  clear_variable(name);
  variable_named(name).dimensions.clear();
  shrunk_.insert(name);
}

void Editor::substitute_addresses(FlowBlock& block) {
  for (ptx::Statement& statement : std::exchange(block.code, {})) {
    if (auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
      for (Operand& operand : instruction->operands) {
        const auto address = addresses_.find(operand.name);
        if (address == addresses_.end()) continue;
        operand.name = address->second.name;
        if (operand.kind != Kind::kName) continue;
        const Operand offset = integer(static_cast<int64_t>(operand.value));
        operand = offset.value == 0 ? address->second
                                    : Emitter(graph, block.code, instruction->position)
                                          .wide("add.s64", {address->second, offset});
      }
    }
    block.code.push_back(std::move(statement));
  }
}

void Editor::remove_idle_variables() {
  if (shrunk_.empty()) return;
  std::set<std::string> idle = shrunk_;
  for (ptx::Statement& statement : module.functions.back().body) {
    ptx::for_each_name(statement, [&](const std::string& name) { idle.erase(name); });
  }
  std::erase_if(module.variables,
                [&](const ptx::Variable& each) { return idle.contains(each.name); });
}

ptx::Module Editor::finish() && {
  // After the first lines, so that the new code counts towards them.
  Code& start = graph.blocks[0].code;
  const auto first = std::ranges::find_if(start, [](const ptx::Statement& statement) {
    return !std::holds_alternative<ptx::Loc>(statement) &&
           !std::holds_alternative<ptx::Label>(statement);
  });
  start.insert(first, entry_.begin(), entry_.end());
  for (FlowBlock& block : graph.blocks) substitute_addresses(block);

  module.functions.back().parameters = graph.parameters;
  module.functions.back().body = graph.to_body();
  remove_idle_variables();
  return std::move(module);
}

}  // namespace warpwise::passes::editing
