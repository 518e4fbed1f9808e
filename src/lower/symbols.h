#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lower/ir.h"
#include "ptx/ast.h"

namespace warpwise::lower {

/// What a name stands for.
struct Symbol {
  enum class Kind : uint8_t {
    kRegisters,  // `count` consecutive registers from `first`: a vector or a .b128 has several.
    kWords,      // A call's argument or result, held in `count` word registers from `first`.
    kMemory,     // At `address` in `space`, plus `first` if that is set.
    kLabel,      // `address` is its block.
    kTargets,
    kPrototype,
  };

  Kind kind = Kind::kRegisters;
  ptx::Space space = ptx::Space::kReg;
  Value first;
  uint32_t count = 0;
  uint64_t address = 0;
  const ptx::TargetList* targets = nullptr;
  const ptx::CallPrototype* prototype = nullptr;

  Value part(uint32_t index) const {
    return {first.kind, first.register_class, first.index + index};
  }
};

/// The nested scopes of one function. Names must outlive it.
class Scopes {
 public:
  explicit Scopes(Routine& routine) : routine_(routine), scopes_(1) {}

  void open() { scopes_.emplace_back(); }
  void close() { scopes_.pop_back(); }

  /// Returns whether the name is new to this scope.
  bool define(std::string_view name, const Symbol& symbol) {
    return scopes_.back().names.insert_or_assign(name, symbol).second;
  }
  void declare_registers(const ptx::Variable& variable);
  Symbol new_registers(Symbol::Kind kind, alu::RegisterClass register_class, uint32_t count);

  /// Also finds the members of `%r<9>`, and the elements of a vector such as `%v.x`.
  std::optional<Symbol> find(std::string_view name);

 private:
  struct Scope {
    std::unordered_map<std::string_view, Symbol> names;
    // Their members get a register when first named, since most are never named.
    std::vector<const ptx::Variable*> ranges;
  };

  Symbol registers_for(const ptx::Variable& variable);
  std::optional<Symbol> find_whole(std::string_view name);

  Routine& routine_;
  std::vector<Scope> scopes_;
};

}  // namespace warpwise::lower
