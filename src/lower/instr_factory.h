#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lower/ir.h"

namespace warpwise::lower {

alu::RegisterClass class_of(ptx::Type type);

/// Makes instructions and constants for one program, and remembers what it has looked up.
class InstrFactory {
 public:
  explicit InstrFactory(alu::SimdTarget target) : target_(target) {}

  Value constant(const Constant& constant);
  Value literal(alu::RegisterClass register_class, uint64_t value);
  Value word(uint64_t value) { return literal(alu::RegisterClass::kWord, value); }
  Value wide(uint64_t value) { return literal(alu::RegisterClass::kWide, value); }
  const std::vector<Constant>& constants() const { return constants_; }

  /// Null if the ALU has no such instruction.
  const alu::Binding* binding(std::string_view mnemonic, unsigned results = 1);

  /// An instruction that the ALU is known to have. `operands` are its results, then its sources.
  Instr alu(std::string_view mnemonic, const std::vector<Value>& operands, unsigned results = 1);
  Instr move(Value to, Value from);

  /// Rounds the stack pointer up to `alignment`. Nothing if it always is that aligned.
  std::vector<Instr> align_stack(uint32_t alignment);

  static Instr make(OpKind kind, const std::vector<Value>& results = {},
                    const std::vector<Value>& sources = {});

  /// A word or wide register to or from local memory, at `address + displacement`.
  static Instr local_access(OpKind kind, Value data, Value address, int32_t displacement);

 private:
  using Key = std::pair<std::string, unsigned>;
  using Bindings = std::map<Key, std::optional<alu::Binding>>;

  const Bindings::value_type& look_up(std::string_view mnemonic, unsigned results);

  alu::SimdTarget target_;
  Bindings bindings_;
  std::vector<Constant> constants_;
  std::map<Constant, uint32_t> constant_indices_;
};

}  // namespace warpwise::lower
