#pragma once

#include <string_view>
#include <vector>

#include "lower/kernel_context.h"
#include "lower/modifiers.h"

namespace warpwise::lower {

/// Appends the operations for one PTX instruction after another to a routine, and turns PTX
/// operands into values on the way.
class Builder {
 public:
  Builder(KernelContext& kernel_context, const ptx::Function& source);

  KernelContext& context;
  InstrFactory& factory;
  const ptx::Function& function;
  Routine routine;
  Scopes scopes{routine};
  Origin origin;
  bool uses_alloca = false;
  std::vector<Symbol> returned;  // The function's results, whatever hides their names.

  /// What is emitted between these two calls gets the instruction's guard.
  void begin(const ptx::Instruction& instruction);
  void end();

  const ptx::Instruction& instruction() const { return *instruction_; }
  const ptx::Operand& operand(size_t index) const;
  void expect_operands(size_t count) const;
  [[noreturn]] void malformed(std::string_view problem) const;
  [[noreturn]] void reject(const ptx::Position& position, std::string_view problem) const;

  Symbol symbol(std::string_view name);

  /// An operand to read or write as `type`. A register of another width is converted.
  Value source(const ptx::Operand& operand, ptx::Type type);
  Value result(const ptx::Operand& operand, ptx::Type type);

  /// The same for `count` elements: a list in braces, or a vector register.
  std::vector<Value> sources(const ptx::Operand& operand, ptx::Type type, unsigned count);
  std::vector<Value> results(const ptx::Operand& operand, ptx::Type type, unsigned count);

  /// Whether the operand, or its first element, is a 64-bit register.
  bool is_wide_register(const ptx::Operand& operand);

  Value address_of(const Symbol& memory, uint64_t offset, alu::RegisterClass register_class);
  /// Of the byte at `offset` in the block's own shared memory.
  Value shared_address(uint64_t offset, alu::RegisterClass register_class);
  Value resize(Value value, alu::RegisterClass register_class, bool sign_extend = false);

  Instr& emit(const Instr& instr);
  void move(Value to, Value from) { emit(factory.move(to, from)); }

  /// Emits an ALU instruction into a new register. It has no guard, as it changes nothing else.
  Value compute(std::string_view mnemonic, std::vector<Value> sources);
  Value read_special(Special special);

  Value carry();

  uint32_t new_block();
  Block& block() { return routine.blocks[block_]; }
  /// Goes on in `next`. If `falls_through`, so do the lanes of the block that ends.
  void switch_to(uint32_t next, bool falls_through);
  bool guarded() const { return static_cast<bool>(guard_); }
  /// Keeps the guard as it is now, for an instruction that may write it before its last operation.
  void hold_guard();

 private:
  Instr& emit_unguarded(const Instr& instr);
  Value immediate(const ptx::Operand& operand, ptx::Type type);
  Value named_source(const ptx::Operand& operand, ptx::Type type);
  Value adapt_result(Value target, ptx::Type type);
  Symbol vector_register(const ptx::Operand& operand, unsigned count);

  const ptx::Instruction* instruction_ = nullptr;
  uint32_t block_ = 0;
  Value guard_;
  bool guard_negated_ = false;
  Value carry_;
  std::vector<Instr> widenings_;  // Follow the instruction, for results wider than its type.
};

}  // namespace warpwise::lower
