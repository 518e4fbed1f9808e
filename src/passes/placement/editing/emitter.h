#pragma once

#include <optional>
#include <string>
#include <vector>

#include "passes/placement/editing/operands.h"

namespace warpwise::passes::editing {

using Code = std::vector<ptx::Statement>;
using Guard = std::optional<Operand>;

/// Adds to a piece of code, and declares its registers in a graph. The piece can hold labels and
/// branches of its own, so a graph that takes it in is fit only to be written out.
class Emitter {
 public:
  Emitter(FlowGraph& graph, Code& code, ptx::Position position = {})
      : graph_(&graph), code_(&code), position_(position) {}

  ptx::Position position() const { return position_; }
  void add(ptx::Statement statement) const { code_->push_back(std::move(statement)); }
  void emit(std::string mnemonic, std::vector<Operand> operands, Guard guard = {}) const;

  Operand new_register(ptx::Type type) const { return graph_->new_register(type, "r"); }
  // Each computes into a new register: of 32 bits, of 64 bits, or a predicate.
  Operand word(std::string mnemonic, std::vector<Operand> sources) const;
  Operand wide(std::string mnemonic, std::vector<Operand> sources) const;
  Operand test(std::string mnemonic, std::vector<Operand> sources) const;
  /// Whether `also` holds and the comparison, such as "lt" of "u32", is true.
  Operand compare(std::string_view relation, std::string_view type, const Operand& left,
                  const Operand& right, const Guard& also) const;

  /// A special register, or the address of a variable, in 32 bits.
  Operand read(std::string name) const { return word("mov.u32", {named(std::move(name))}); }
  /// The thread's number in its block, and the size of that, over all three dimensions.
  Operand thread_rank() const;
  Operand thread_count() const;

  Operand new_label() const { return named(graph_->new_name("label")); }
  void place(const Operand& label) const { add(ptx::Label{label.name, position_}); }

 private:
  Operand compute(ptx::Type type, std::string mnemonic, std::vector<Operand> sources) const;

  FlowGraph* graph_;
  Code* code_;
  ptx::Position position_;
};

}  // namespace warpwise::passes::editing
