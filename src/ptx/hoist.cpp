#include "ptx/hoist.h"

#include <span>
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

/// Up to the end of the scope that the statements start in. A later declaration that hides the name
/// is renamed too, and so goes on hiding it.
void rename_in_scope(std::span<Statement> statements, const std::string& from,
                     const std::string& to) {
  int depth = 0;
  for (Statement& statement : statements) {
    if (std::holds_alternative<OpenScope>(statement)) ++depth;
    if (std::holds_alternative<CloseScope>(statement) && --depth < 0) return;
    for_each_name(statement, [&](std::string& name) {
      if (name == from || name.starts_with(from + '.')) name.replace(0, from.size(), to);
    });
  }
}

}  // namespace

std::vector<Variable> hoist_module_variables(Function& function) {
  std::vector<Variable> hoisted;
  std::vector<Statement>& body = function.body;
  // From the last, so that an inner variable has its own name before an outer one is renamed.
  for (size_t index = body.size(); index-- > 0;) {
    if (!outlives_its_function(body[index])) continue;
    const std::string name = std::get<Variable>(body[index]).name;
    const std::string_view stem = std::string_view(name).substr(name.starts_with('%') ? 1 : 0);
    rename_in_scope(std::span(body).subspan(index), name,
                    text("{}${}${}", function.name, stem, index));
  }
  for (Statement& statement : body) {
    if (outlives_its_function(statement)) hoisted.push_back(std::get<Variable>(statement));
  }
  std::erase_if(body, outlives_its_function);
  return hoisted;
}

}  // namespace warpwise::ptx
