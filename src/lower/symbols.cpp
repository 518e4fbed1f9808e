#include "lower/symbols.h"

#include <charconv>
#include <ranges>

#include "lower/instr_factory.h"

namespace warpwise::lower {
namespace {

bool in_range(std::string_view name, const ptx::Variable& variable) {
  if (!name.starts_with(variable.name)) return false;
  name.remove_prefix(variable.name.size());
  uint32_t number = 0;
  const char* const end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data(), end, number);
  return error == std::errc() && stop == end && number < variable.range;
}

}  // namespace

Symbol Scopes::new_registers(Symbol::Kind kind, alu::RegisterClass register_class, uint32_t count) {
  Symbol symbol{.kind = kind, .first = routine_.new_register(register_class), .count = count};
  for (uint32_t more = 1; more < count; ++more) routine_.new_register(register_class);
  return symbol;
}

Symbol Scopes::registers_for(const ptx::Variable& variable) {
  const uint32_t count = variable.type == ptx::Type::kB128 ? 2 : variable.vector_width;
  return new_registers(Symbol::Kind::kRegisters, class_of(variable.type), count);
}

void Scopes::declare_registers(const ptx::Variable& variable) {
  if (variable.range) {
    scopes_.back().ranges.push_back(&variable);
  } else {
    define(variable.name, registers_for(variable));
  }
}

std::optional<Symbol> Scopes::find_whole(std::string_view name) {
  for (Scope& scope : std::views::reverse(scopes_)) {
    if (const auto found = scope.names.find(name); found != scope.names.end()) {
      return found->second;
    }
    for (const ptx::Variable* range : scope.ranges) {
      if (in_range(name, *range)) return scope.names[name] = registers_for(*range);
    }
  }
  return std::nullopt;
}

std::optional<Symbol> Scopes::find(std::string_view name) {
  const size_t dot = name.find('.');
  std::optional<Symbol> symbol = find_whole(name.substr(0, dot));
  if (!symbol || dot == std::string_view::npos) return symbol;

  const size_t letter = std::string_view("xyzwrgba").find(name.substr(dot + 1));
  if (symbol->kind != Symbol::Kind::kRegisters || letter == std::string_view::npos ||
      letter % 4 >= symbol->count) {
    return std::nullopt;
  }
  return Symbol{.first = symbol->part(letter % 4), .count = 1};
}

}  // namespace warpwise::lower
