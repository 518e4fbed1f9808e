#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "passes/flow/flow_graph.h"
#include "ptx/marker.h"

namespace warpwise::passes {

/// The hints of one kind and name.
struct HintName {
  ptx::Marker::Kind kind;
  std::string name;

  bool matches(const ptx::Statement& statement) const;
  bool is_in(const std::vector<ptx::Statement>& code) const;
  void remove_from(std::vector<ptx::Statement>& code) const;
};

struct FoundHint {
  uint32_t block = 0;
  size_t index = 0;  // In the block's code.
  uint32_t threshold = 0;
};

/// Those that a thread can reach, in the order of the text.
std::vector<FoundHint> find_hints(const FlowGraph& graph, const HintName& hint);

/// Gives each such hint a block of its own, and returns those.
std::vector<uint32_t> isolate_hints(FlowGraph& graph, const HintName& hint);

}  // namespace warpwise::passes
