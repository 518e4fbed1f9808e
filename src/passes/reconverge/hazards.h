#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "passes/flow/flow_graph.h"
#include "passes/flow/loops.h"
#include "passes/flow/source_map.h"
#include "ptx/call_graph.h"

namespace warpwise::passes {

/// Knows the code that must not run while some lanes of the warp are made to wait, in a function
/// and in all that it calls. The module must not change meanwhile.
class Hazards {
 public:
  Hazards(const ptx::Module& module, const ptx::Function& function);

  bool is_safe(const FlowBlock& block) const;
  /// The line and the reason for the first hazard in `blocks`, or nothing.
  std::string explain(const FlowGraph& graph, std::span<const uint32_t> blocks) const;

  /// Whether the block reads what another thread can change. A loop around it may be a wait.
  bool polls(const FlowBlock& block) const;

 private:
  struct Summary {
    std::string hazard;
    bool polls = false;
  };

  Summary summarise(const ptx::Function& function, bool is_recursive) const;
  Summary of(const ptx::Statement& statement) const;
  Summary of_call(const ptx::Instruction& call) const;

  const ptx::Module& module_;
  mutable ptx::CallGraph calls_;  // It finds the targets of indirect calls on demand.
  std::vector<Summary> summaries_;
};

/// Takes from a block its promises that all active lanes agree, such as `bra.uni`. Lanes of
/// different iterations may now run it together.
void forget_uniformity(FlowBlock& block);

}  // namespace warpwise::passes
