#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lower/ir.h"

namespace warpwise::lower {

alu::RegisterClass class_of(ptx::Type type);

/// The machine code to imitate.
struct Machine {
  uint32_t architecture = 90;
  bool optimised = true;  // ptxas leaves debug code as it is written.
};

/// Makes instructions and constants for one program, and remembers what it has looked up.
class InstrFactory {
 public:
  InstrFactory(alu::SimdTarget target, Machine machine) : target_(target), machine_(machine) {}

  const Machine& machine() const { return machine_; }

  Value constant(const Constant& constant);
  Value literal(alu::RegisterClass register_class, uint64_t value);
  Value word(uint64_t value) { return literal(alu::RegisterClass::kWord, value); }
  Value wide(uint64_t value) { return literal(alu::RegisterClass::kWide, value); }
  const std::vector<Constant>& constants() const { return constants_; }
  /// Nothing unless `value` is a literal.
  std::optional<uint64_t> literal_of(Value value) const;

  /// Notes a .const variable, by its offset in that space.
  void add_constant_variable(uint32_t offset, uint64_t bytes);
  bool in_constant_variable(uint32_t offset, uint32_t bytes) const;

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
  Machine machine_;
  std::map<uint32_t, uint64_t> constant_variable_ends_;
  Bindings bindings_;
  std::vector<Constant> constants_;
  std::map<Constant, uint32_t> constant_indices_;
};

}  // namespace warpwise::lower
