#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "passes/flow/flow_graph.h"
#include "passes/placement/analysis/memory_use.h"
#include "passes/register_names.h"

namespace warpwise::passes::analysis {

bool writes_first_operand(const ptx::Instruction& instruction);

/// Whatever holds a value: a register, a variable's name, or a word of local memory. The analyses
/// keep one fact for each, true of all that it ever holds: nvcc seldom uses a register twice.
struct Node {
  std::string_view name;                    // Empty for memory.
  const ptx::Variable* variable = nullptr;  // Unless it is a register.
  bool is_special = false;                  // Nothing declares it, as with %tid.
};

/// An instruction, with the nodes that it touches.
struct Step {
  const ptx::Instruction* instruction = nullptr;
  uint32_t block = 0;
  uint32_t statement = 0;  // In the block's code. kNoNode for its branch.
  ptx::Type type = ptx::Type::kB32;
  std::optional<MemoryUse> use;

  std::vector<uint32_t> reads;  // `guard` and `address` too.
  std::vector<uint32_t> writes;
  uint32_t guard = kNoNode;
  uint32_t address = kNoNode;  // The name in the address of `use`.

  bool is_branch() const { return statement == kNoNode; }
};

/// The instructions of a kernel, block by block, and as far as loops allow in the order that they
/// run. The module and the graph must outlive it.
class KernelSteps {
 public:
  KernelSteps(const ptx::Module& module, const FlowGraph& graph);

  /// Of a name that some step has.
  uint32_t node_named(std::string_view name) {
    return static_cast<uint32_t>(names_.number_of(name));
  }
  uint32_t add_memory_node();

  std::span<const Step> of_block(uint32_t block) const {
    return std::span(steps).subspan(extents_[block].first, extents_[block].second);
  }
  uint32_t index_of(const Step& step) const { return static_cast<uint32_t>(&step - steps.data()); }

  /// For each node, the steps that list it in `member`.
  Graph steps_by_node(std::vector<uint32_t> Step::*member) const;

  std::vector<Step> steps;
  std::vector<Node> nodes;

 private:
  void add(const ptx::Instruction& instruction, uint32_t block, uint32_t statement);
  void collect(const ptx::Operand& operand, std::vector<uint32_t>& found);
  uint32_t meet(std::string_view name);
  void describe_nodes(const ptx::Module& module, const FlowGraph& graph);

  RegisterNames names_;
  std::vector<std::pair<size_t, size_t>> extents_;  // The first step of each block, and how many.
};

}  // namespace warpwise::passes::analysis
