#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "passes/flow/flow_graph.h"

namespace warpwise::passes {

/// The bytes of an argument or a result, held in 32-bit registers. PTX lets no branch come between
/// a `.param` variable's accesses and its call, and registers are free of that rule.
///
/// Its functions add code to the end of a block, or throw a Refusal.
class Argument {
 public:
  Argument(FlowGraph& graph, const ptx::Variable& formal);

  /// Takes the place of the `.param` variable `name` in all code.
  void replace(const std::string& name) const;

  /// From or to a register, a number, or a `.param` variable, which then gets replaced.
  void assign_from(const ptx::Operand& source, uint32_t block) const;
  void assign_to(const ptx::Operand& target, uint32_t block) const;

  /// Declares a variable that a call can name, and fills it or reads it.
  ptx::Operand new_variable() const;
  void write_variable(const ptx::Operand& variable, uint32_t block) const;
  void read_variable(const ptx::Operand& variable, uint32_t block) const;

 private:
  /// Part of a variable.
  struct Piece {
    uint64_t offset;
    ptx::Type type;
  };

  std::vector<Piece> pieces() const;
  void load(const ptx::Operand& target, Piece piece, uint32_t block) const;
  void store(const ptx::Operand& source, Piece piece, uint32_t block) const;
  void transfer(const ptx::Operand& data, Piece first, uint32_t count, bool loads,
                uint32_t block) const;
  void rewrite(const ptx::Instruction& access, uint32_t block) const;
  void assign(const ptx::Operand& other, bool loads, uint32_t block) const;
  const ptx::Operand& word_at(uint64_t offset) const;
  unsigned width_of(const ptx::Operand& data) const;

  FlowGraph* graph_;
  ptx::Variable formal_;
  std::vector<ptx::Operand> words_;
};

}  // namespace warpwise::passes
