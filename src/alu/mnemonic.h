#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "alu/value_type.h"

namespace warpwise::alu {

/// Removes from `text` its first item and the separator after it, and returns the item.
std::string_view take_item(std::string_view& text, char separator);

/// Null if `name` is not a type.
const ValueType* value_type_named(std::string_view name);

/// A mnemonic split at its dots.
class Mnemonic {
 public:
  explicit Mnemonic(std::string_view text);

  std::string_view opcode() const { return opcode_; }
  const std::vector<const ValueType*>& types() const { return types_; }

  /// Whether `syntax`, which is a Form's without its opcode, accounts for every type and modifier.
  bool matches(std::string_view syntax) const;

  /// The bits of its Mode. The mnemonic must have matched a form.
  uint32_t mode() const;

 private:
  std::string_view opcode_;
  std::vector<const ValueType*> types_;
  std::vector<std::string_view> modifiers_;
};

}  // namespace warpwise::alu
