#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "passes/placement/editing/operands.h"

namespace warpwise::passes::editing {

/// Registers, variables, or anything else that an instruction can depend on. An element of a vector
/// goes by the vector's name.
using Names = std::vector<std::string_view>;

void add_names(const Operand& operand, Names& names);
Names guard_names(const ptx::Instruction& instruction);

/// Which statements of a graph write and read each name, whatever their order. nvcc writes nearly
/// every register once, so little is lost by that. The graph's code must not change meanwhile.
class Dataflow {
 public:
  struct Step {
    const ptx::Instruction* instruction = nullptr;  // Null for another kind of statement.
    Names reads;
    Names writes;
  };

  explicit Dataflow(const FlowGraph& graph);

  uint32_t size() const { return static_cast<uint32_t>(steps.size()); }
  uint32_t step_at(uint32_t block, uint32_t statement) const { return first_[block] + statement; }
  std::span<const uint32_t> writers_of(std::string_view name) const;
  void add_write(uint32_t step, std::string_view name);

  /// Marks the steps on which the branches or `wanted` depend.
  std::vector<bool> slice(Names wanted) const;

  std::vector<Step> steps;  // One for each statement, in the order of the blocks' numbers.

 private:
  void add(const ptx::Instruction& instruction);

  std::vector<uint32_t> first_;
  std::unordered_map<std::string_view, std::vector<uint32_t>> writers_;
  Names read_by_branches_;
};

/// Removes the moves and simple arithmetic whose results nothing uses, even round a loop.
void remove_unused_arithmetic(FlowGraph& graph);

}  // namespace warpwise::passes::editing
