#include "ptx/rename.h"

#include <utility>

namespace warpwise::ptx {
namespace {

class NameWalk {
 public:
  explicit NameWalk(const NameVisitor& visit) : visit_(visit) {}

  void operator()(std::string& name) const {
    if (!name.empty()) visit_(name);
  }

  template <typename Item>
  void operator()(std::vector<Item>& items) const {
    for (Item& item : items) (*this)(item);
  }

  void operator()(Operand& operand) const {
    (*this)(operand.name);
    (*this)(operand.elements);
  }

  void operator()(Instruction& instruction) const {
    if (instruction.guard) (*this)(*instruction.guard);
    (*this)(instruction.operands);
  }

  void operator()(Variable& variable) const {
    if (!variable.range) (*this)(variable.name);
    if (!variable.initializer) return;
    for (Relocation& relocation : variable.initializer->relocations) (*this)(relocation.symbol);
  }

  void operator()(TargetList& list) const {
    (*this)(list.name);
    (*this)(list.targets);
  }

  void operator()(Statement& statement) const {
    if (auto* instruction = std::get_if<Instruction>(&statement)) (*this)(*instruction);
    if (auto* variable = std::get_if<Variable>(&statement)) (*this)(*variable);
    if (auto* list = std::get_if<TargetList>(&statement)) (*this)(*list);
    if (auto* label = std::get_if<Label>(&statement)) (*this)(label->name);
    if (auto* prototype = std::get_if<CallPrototype>(&statement)) (*this)(prototype->name);
  }

  void operator()(Function& function) const {
    (*this)(function.name);
    (*this)(function.results);
    (*this)(function.parameters);
    (*this)(function.body);
  }

 private:
  const NameVisitor& visit_;
};

}  // namespace

void for_each_name(Statement& statement, const NameVisitor& visit) {
  const NameWalk walk(visit);
  walk(statement);
}

void rename(Module& module, const Renames& renames) {
  if (renames.empty()) return;
  const NameVisitor replace = [&](std::string& name) {
    const size_t dot = name.find('.');  // "v.x" follows "v".
    const auto found = renames.find(name.substr(0, dot));
    if (found != renames.end()) name.replace(0, dot, found->second);
  };
  const NameWalk apply(replace);
  apply(module.variables);
  apply(module.functions);
  for (auto& [old_name, function] : std::exchange(module.aliases, {})) {
    std::string name = old_name;
    apply(name);
    apply(function);
    module.aliases[name] = function;
  }
}

}  // namespace warpwise::ptx
