#include "ptx/call_graph.h"

#include <unordered_set>

namespace warpwise::ptx {

std::optional<CallSite> CallSite::of(const Instruction& call) {
  using Kind = Operand::Kind;
  auto operand = call.operands.begin();
  const auto at = [&](Kind kind) {
    return operand != call.operands.end() && operand->kind == kind;
  };

  CallSite site;
  if (at(Kind::kList)) site.results = operand++->elements;
  if (!at(Kind::kName)) return std::nullopt;
  site.callee = operand++->name;
  if (at(Kind::kList)) site.arguments = operand++->elements;
  if (at(Kind::kName)) site.prototype = operand++->name;
  if (operand != call.operands.end()) return std::nullopt;
  return site;
}

CallGraph::CallGraph(const Module& module, const Function& kernel) : module_(module) {
  add(kernel);
  while (callees_.size() < functions_.size()) {
    std::vector<uint32_t> called;
    for (const Statement& statement : functions_[callees_.size()]->body) {
      const auto* instruction = std::get_if<Instruction>(&statement);
      if (instruction == nullptr || instruction->opcode() != "call") continue;
      const std::optional<CallSite> site = CallSite::of(*instruction);
      if (!site) continue;
      if (!site->prototype.empty()) {
        for (const Function* callee : candidates(*site)) called.push_back(add(*callee));
      } else if (const Function* callee = module.find_function(site->callee)) {
        if (callee->has_body && !callee->is_kernel) called.push_back(add(*callee));
      }
    }
    callees_.push_back(std::move(called));
  }
}

uint32_t CallGraph::add(const Function& function) {
  const auto [entry, added] =
      indices_.try_emplace(&function, static_cast<uint32_t>(functions_.size()));
  if (added) functions_.push_back(&function);
  return entry->second;
}

std::vector<const Function*> CallGraph::candidates(const CallSite& site) {
  if (!searched_for_addresses_) find_address_taken();
  std::vector<const Function*> matching;
  for (const Function* function : address_taken_) {
    if (function->parameters.size() == site.arguments.size() &&
        function->results.size() == site.results.size()) {
      matching.push_back(function);
    }
  }
  return matching;
}

// The whole module counts: one kernel may build the object whose methods another calls.
void CallGraph::find_address_taken() {
  searched_for_addresses_ = true;
  std::unordered_set<std::string_view> mentioned;
  for (const Variable& variable : module_.variables) {
    if (!variable.initializer) continue;
    for (const Relocation& entry : variable.initializer->relocations) {
      mentioned.insert(entry.symbol);
    }
  }
  for (const Function& function : module_.functions) {
    for (const Statement& statement : function.body) {
      const auto* instruction = std::get_if<Instruction>(&statement);
      if (instruction == nullptr || instruction->opcode() == "call") continue;
      for (const Operand& operand : instruction->operands) mentioned.insert(operand.name);
    }
  }
  for (const auto& [alias, function] : module_.aliases) {
    if (mentioned.contains(alias)) mentioned.insert(function);
  }
  for (const Function& function : module_.functions) {
    if (function.has_body && !function.is_kernel && mentioned.contains(function.name)) {
      address_taken_.push_back(&function);
    }
  }
}

}  // namespace warpwise::ptx
