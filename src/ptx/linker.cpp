#include "ptx/linker.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "ptx/line_information.h"
#include "ptx/rename.h"

namespace warpwise::ptx {
namespace {

/// Of several entries for one name, the strongest stays.
enum class Strength : uint8_t { kDeclared, kWeak, kCommon, kDefined };

/// A variable or a function of one module.
struct Symbol {
  Module* module = nullptr;
  Variable* variable = nullptr;
  Function* function = nullptr;

  const std::string& name() const { return variable != nullptr ? variable->name : function->name; }
  Linkage linkage() const { return variable != nullptr ? variable->linkage : function->linkage; }

  std::string place() const {
    return text("{}:{}", module->origin,
                (variable != nullptr ? variable->position : function->position).line);
  }

  Strength strength() const {
    const bool defined = variable != nullptr
                             ? linkage() != Linkage::kExtern
                             : function->has_body || module->aliases.contains(name());
    if (!defined) return Strength::kDeclared;
    if (linkage() == Linkage::kWeak) return Strength::kWeak;
    return linkage() == Linkage::kCommon ? Strength::kCommon : Strength::kDefined;
  }
};

std::vector<Symbol> symbols_of(Module& module) {
  std::vector<Symbol> symbols;
  symbols.reserve(module.variables.size() + module.functions.size());
  for (Variable& variable : module.variables) symbols.push_back({&module, &variable, nullptr});
  for (Function& function : module.functions) symbols.push_back({&module, nullptr, &function});
  return symbols;
}

void rename_clashing_internals(std::vector<Module>& modules) {
  std::vector<std::unordered_set<std::string>> externals(modules.size());
  std::unordered_set<std::string> taken;
  for (size_t i = 0; i < modules.size(); ++i) {
    for (const Symbol& symbol : symbols_of(modules[i])) {
      if (symbol.linkage() != Linkage::kInternal) externals[i].insert(symbol.name());
    }
    taken.insert(externals[i].begin(), externals[i].end());
  }
  for (size_t i = 0; i < modules.size(); ++i) {
    const std::vector<Symbol> symbols = symbols_of(modules[i]);
    Renames renames;
    for (const Symbol& symbol : symbols) {
      if (externals[i].contains(symbol.name()) || !taken.contains(symbol.name())) continue;
      renames[symbol.name()] = renamed_symbol(symbol.name(), i);
    }
    rename(modules[i], renames);
    for (const Symbol& symbol : symbols) taken.insert(symbol.name());
  }
}

bool same_sizes(const std::vector<Variable>& a, const std::vector<Variable>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Variable& x, const Variable& y) { return x.size() == y.size(); });
}

/// Null if the two entries can be one thing.
const char* disagreement(const Symbol& a, const Symbol& b) {
  if (a.function != nullptr && b.function != nullptr) {
    const bool same = same_sizes(a.function->parameters, b.function->parameters) &&
                      same_sizes(a.function->results, b.function->results);
    return same ? nullptr : "has other parameters or results";
  }
  if (a.variable == nullptr || b.variable == nullptr) return "is another kind of symbol";
  if (a.variable->space != b.variable->space) return "is in another state space";
  const bool open = a.linkage() == Linkage::kCommon || b.linkage() == Linkage::kCommon ||
                    a.variable->size() == 0 || b.variable->size() == 0;
  return open || a.variable->size() == b.variable->size() ? nullptr : "has another size";
}

Symbol resolve(const Symbol& old, const Symbol& next) {
  if (old.strength() == Strength::kDefined && next.strength() == Strength::kDefined &&
      old.module != next.module) {
    fail("{}: '{}' is already defined at {}", next.place(), next.name(), old.place());
  }
  if (const char* problem = disagreement(old, next)) {
    fail("{}: '{}' {} at {}", next.place(), next.name(), problem, old.place());
  }
  const auto rank = [](const Symbol& symbol) {
    return std::pair(symbol.strength(), symbol.variable != nullptr ? symbol.variable->size() : 0);
  };
  const Symbol& winner = rank(next) > rank(old) ? next : old;
  if (old.variable != nullptr && next.variable != nullptr) {
    winner.variable->declared_alignment =
        std::max(old.variable->alignment(), next.variable->alignment());
  }
  return winner;
}

/// One entry for each name, in the order in which the names first appear.
std::vector<Symbol> resolve_all(std::vector<Module>& modules) {
  std::vector<Symbol> winners;
  std::unordered_map<std::string_view, size_t> index_of;
  for (Module& module : modules) {
    for (const Symbol& symbol : symbols_of(module)) {
      const auto [entry, is_new] = index_of.emplace(symbol.name(), winners.size());
      if (is_new) {
        winners.push_back(symbol);
      } else {
        winners[entry->second] = resolve(winners[entry->second], symbol);
      }
    }
  }
  return winners;
}

/// Puts each variable after those whose addresses it holds, as far as cycles allow.
std::vector<Variable> in_order_of_use(std::vector<Variable> variables) {
  std::unordered_map<std::string, Variable*> unvisited;
  for (Variable& variable : variables) unvisited[variable.name] = &variable;
  std::vector<Variable> ordered;
  std::vector<std::pair<Variable*, size_t>> path;  // Each with its next relocation.
  const auto visit = [&](const std::string& name) {
    if (const auto node = unvisited.extract(name)) path.emplace_back(node.mapped(), 0);
  };
  for (const Variable& root : variables) {
    visit(root.name);
    while (!path.empty()) {
      Variable& variable = *path.back().first;
      const size_t next = path.back().second++;
      if (variable.initializer && next < variable.initializer->relocations.size()) {
        visit(variable.initializer->relocations[next].symbol);
      } else {
        ordered.push_back(std::move(variable));
        path.pop_back();
      }
    }
  }
  return ordered;
}

/// Prototypes, then variables, then bodies, so that every name is declared before its use.
void lay_out(const std::vector<Symbol>& symbols, Module& linked) {
  std::vector<Function> definitions;
  for (const Symbol& symbol : symbols) {
    if (symbol.variable != nullptr) {
      linked.variables.push_back(std::move(*symbol.variable));
      continue;
    }
    Function& function = *symbol.function;
    const auto alias = symbol.module->aliases.find(function.name);
    if (alias != symbol.module->aliases.end()) linked.aliases.insert(*alias);
    std::vector<Statement> body = std::exchange(function.body, {});
    Function& prototype = linked.functions.emplace_back(function);
    if (!function.has_body) continue;
    prototype.has_body = false;
    prototype.pragmas.clear();
    if (function.is_kernel) prototype.directives.clear();
    function.body = std::move(body);
    definitions.push_back(std::move(function));
  }
  linked.variables = in_order_of_use(std::move(linked.variables));
  for (Variable& variable : linked.variables) variable.functions_before = linked.functions.size();
  for (Function& function : definitions) linked.functions.push_back(std::move(function));
}

/// Orders sm_80 before sm_90, and that before sm_90a.
std::pair<long, size_t> target_rank(const std::vector<std::string>& targets) {
  for (const std::string& target : targets) {
    if (target.starts_with("sm_")) return {std::strtol(&target[3], nullptr, 10), target.size()};
  }
  return {0, 0};
}

Module merge_headers(const std::vector<Module>& modules) {
  const Module& first = modules.front();
  Module linked{
      .origin = first.origin, .targets = first.targets, .address_size = first.address_size};
  for (const Module& module : modules) {
    if (module.address_size != linked.address_size) {
      fail("{} has {}-bit addresses, but {} has {}-bit ones", module.origin, module.address_size,
           first.origin, first.address_size);
    }
    if (module.origin != first.origin) linked.origin += text(" + {}", module.origin);
    std::tie(linked.version_major, linked.version_minor) =
        std::max(std::pair(linked.version_major, linked.version_minor),
                 std::pair(module.version_major, module.version_minor));
    if (target_rank(module.targets) > target_rank(linked.targets)) linked.targets = module.targets;
    linked.pragmas.insert(linked.pragmas.end(), module.pragmas.begin(), module.pragmas.end());
  }
  const auto is_debug = [](const Module& module) { return module.is_debug(); };
  if (!std::all_of(modules.begin(), modules.end(), is_debug)) std::erase(linked.targets, "debug");
  return linked;
}

/// Profiles tell instructions apart by their lines, so each module's follow the last one's.
void count_lines_on(std::vector<Module>& modules) {
  uint32_t last = 0;
  for (Module& module : modules) {
    const uint32_t before = last;
    for (Function& function : module.functions) {
      for (Statement& statement : function.body) {
        auto* instruction = std::get_if<Instruction>(&statement);
        if (instruction != nullptr) last = std::max(last, instruction->position.line += before);
      }
    }
  }
}

}  // namespace

std::string renamed_symbol(std::string_view name, size_t module_index) {
  return text("{}$module{}", name, module_index);
}

Module link(std::vector<Module> modules) {
  if (modules.empty()) fail("there is no PTX module to link");
  if (modules.size() == 1) return std::move(modules.front());
  Module linked = merge_headers(modules);
  for (size_t i = 0; i < modules.size(); ++i) merge_line_information(modules[i], i, linked);
  if (linked.is_debug()) {  // ptxas wants these in a debug build, but they may be empty.
    linked.sections.insert(linked.sections.end(), {{".debug_info"}, {".debug_abbrev"}});
  }
  rename_clashing_internals(modules);
  count_lines_on(modules);
  lay_out(resolve_all(modules), linked);
  return linked;
}

}  // namespace warpwise::ptx
