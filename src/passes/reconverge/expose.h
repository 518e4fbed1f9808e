#pragma once

#include <string>
#include <vector>

#include "passes/flow/flow_graph.h"
#include "passes/reconverge/hazards.h"

namespace warpwise::passes {

struct Exposed {
  const ptx::Function* callee = nullptr;  // That holds the point.
  bool at_entry = false;
  std::vector<const ptx::Function*> inlined;
};

/// Brings the point of the prediction `name` into the graph of `function`, if it is in a callee or
/// is a callee's entry. Functions in between are inlined, and the calls that follow `starts` become
/// one. Throws a Refusal if there is no such point.
Exposed expose_point(FlowGraph& graph, const ptx::Module& module, const ptx::Function& function,
                     const std::string& name, const BlockList& starts, const Hazards& hazards);

}  // namespace warpwise::passes
