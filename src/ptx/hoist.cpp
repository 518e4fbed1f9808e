#include "ptx/hoist.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "ptx/rename.h"

namespace warpwise::ptx {
namespace {

bool outlives_its_function(const Statement& statement) {
  const auto* variable = std::get_if<Variable>(&statement);
  return variable != nullptr && !variable->range &&
         (variable->space == Space::kGlobal || variable->space == Space::kConst);
}

/// A new name holds up to the end of its scope. A later declaration that hides the old name is
/// renamed too, and so goes on hiding it.
void give_module_names(Function& function, const NoteGrowth& note_growth) {
  using NewNames = std::vector<std::string>;  // The innermost last.
  std::unordered_map<std::string, NewNames> new_names;
  std::vector<std::vector<NewNames*>> scopes(1);
  const NameVisitor replace = [&](std::string& name) {
    const size_t dot = name.find('.');  // "v.x" follows "v".
    const auto found = new_names.find(name.substr(0, dot));
    if (found == new_names.end() || found->second.empty()) return;
    note_growth(function.name.size());
    name.replace(0, dot, found->second.back());
  };
  for (size_t index = 0; index < function.body.size(); ++index) {
    Statement& statement = function.body[index];
    if (std::holds_alternative<OpenScope>(statement)) {
      scopes.emplace_back();
    } else if (std::holds_alternative<CloseScope>(statement)) {
      for (NewNames* names : scopes.back()) names->pop_back();
      scopes.pop_back();
    } else if (outlives_its_function(statement)) {
      const std::string& name = std::get<Variable>(statement).name;
      const std::string_view stem = std::string_view(name).substr(name.starts_with('%') ? 1 : 0);
      NewNames* const names = scopes.back().emplace_back(&new_names[name]);
      names->push_back(text("{}${}${}", function.name, stem, index));
    }
    for_each_name(statement, replace);
  }
}

}  // namespace

std::vector<Variable> hoist_module_variables(Function& function, const NoteGrowth& note_growth) {
  if (std::ranges::none_of(function.body, outlives_its_function)) return {};
  give_module_names(function, note_growth);
  std::vector<Variable> hoisted;
  for (Statement& statement : function.body) {
    if (outlives_its_function(statement)) hoisted.push_back(std::get<Variable>(statement));
  }
  std::erase_if(function.body, outlives_its_function);
  return hoisted;
}

}  // namespace warpwise::ptx
