#include "ptx/ast.h"

#include <algorithm>
#include <array>

namespace warpwise::ptx {
namespace {

constexpr auto kLinkages =
    std::to_array<std::string_view>({"", "visible", "extern", "weak", "common"});

/// Removes the first ".modifier" from `rest`, and returns it without its dot.
std::string_view take_modifier(std::string_view& rest) {
  const std::string_view modifier = rest.substr(1, rest.find('.', 1) - 1);
  rest.remove_prefix(modifier.size() + 1);
  return modifier;
}

}  // namespace

std::string_view Instruction::opcode() const {
  return std::string_view(mnemonic).substr(0, mnemonic.find('.'));
}

std::vector<std::string_view> Instruction::modifiers() const {
  std::vector<std::string_view> all;
  std::string_view rest = std::string_view(mnemonic).substr(opcode().size());
  while (!rest.empty()) all.push_back(take_modifier(rest));
  return all;
}

bool Instruction::has(std::string_view modifier) const {
  std::string_view rest = std::string_view(mnemonic).substr(opcode().size());
  while (!rest.empty()) {
    if (take_modifier(rest) == modifier) return true;
  }
  return false;
}

bool Instruction::is_any_of(std::initializer_list<std::string_view> opcodes) const {
  return std::ranges::find(opcodes, opcode()) != opcodes.end();
}

std::string_view name_of(Linkage linkage) { return kLinkages[static_cast<size_t>(linkage)]; }

std::optional<Linkage> linkage_named(std::string_view name) {
  for (auto i = static_cast<size_t>(Linkage::kVisible); i < kLinkages.size(); ++i) {
    if (kLinkages[i] == name) return static_cast<Linkage>(i);
  }
  return std::nullopt;
}

uint64_t Variable::element_size() const { return uint64_t{size_of(type)} * vector_width; }

uint64_t Variable::size() const {
  uint64_t bytes = element_size();
  for (const uint64_t dimension : dimensions) bytes *= dimension;
  return bytes;
}

uint32_t Variable::alignment() const {
  return std::max(declared_alignment, static_cast<uint32_t>(element_size()));
}

const FunctionDirective* Function::directive(std::string_view directive_name) const {
  for (const FunctionDirective& candidate : directives) {
    if (candidate.name == directive_name) return &candidate;
  }
  return nullptr;
}

bool Module::is_debug() const {
  return std::find(targets.begin(), targets.end(), "debug") != targets.end();
}

const Function* Module::find_function(std::string_view name) const {
  // No chain is longer than the table, so a cycle ends too.
  for (size_t step = 0; step < aliases.size(); ++step) {
    const auto alias = aliases.find(std::string(name));
    if (alias == aliases.end()) break;
    name = alias->second;
  }
  const Function* declaration = nullptr;
  for (const Function& function : functions) {
    if (function.name != name) continue;
    if (function.has_body) return &function;
    declaration = &function;
  }
  return declaration;
}

const Variable* Module::find_variable(std::string_view name) const {
  const Variable* declaration = nullptr;
  for (const Variable& variable : variables) {
    if (variable.name != name) continue;
    if (variable.linkage != Linkage::kExtern) return &variable;
    declaration = &variable;
  }
  return declaration;
}

}  // namespace warpwise::ptx
