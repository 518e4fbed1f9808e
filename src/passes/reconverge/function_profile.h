#pragma once

#include <cstdint>
#include <vector>

#include "passes/flow/flow_graph.h"
#include "passes/flow/loops.h"
#include "passes/reconverge/candidates.h"
#include "ptx/call_graph.h"

namespace warpwise::passes {

/// A function's shape, and what each of its blocks cost in a launch.
struct FunctionProfile {
  struct Call {
    uint32_t block;
    uint32_t callee;  // Its number in the call graph.
    double count;
  };

  explicit FunctionProfile(const ptx::Function& function);

  /// The mean number that run a block. One that issued nothing has those of its dominator, or if it
  /// is a header, of the fullest block of its loop.
  double lanes(uint32_t block) const;
  /// The last block that every thread passes on its way into the loop.
  uint32_t block_before(uint32_t loop) const;
  /// Of `block` and those in its loop that only it leads to.
  double cost_dominated_by(uint32_t block) const;

  FlowGraph graph;
  Graph successors;
  LoopNest nest;
  std::vector<uint32_t> dominators;
  Graph dominated;  // The same tree, from each block to its children.

  std::vector<Issued> issued;  // For each block.
  std::vector<Call> calls;     // Those by name that ran, the most frequent first.
  std::vector<double> costs;   // Warp instructions for each block, with its share of its callees'.
  double total_cost = 0;
};

/// One for each function of the call graph.
std::vector<FunctionProfile> profile_all(const ptx::Module& module, const ptx::CallGraph& calls,
                                         const DivergenceProfile& profile);

}  // namespace warpwise::passes
