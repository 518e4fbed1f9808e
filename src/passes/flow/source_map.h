#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "passes/flow/flow_graph.h"
#include "passes/place.h"

namespace warpwise::passes {

/// Where in the user's source the code of a graph comes from. The graph must not change meanwhile.
class SourceMap {
 public:
  SourceMap(const ptx::Module& module, const FlowGraph& graph);

  /// Of one statement of a block's code.
  Place of(uint32_t block, size_t index) const;
  /// Of the first statement in the block that has a line of its own.
  Place beginning_of(uint32_t block) const;
  /// The first line, in the function's own text, at which one of `blocks` ends. For a loop, that is
  /// its `for` or `while`.
  Place first_ending(std::span<const uint32_t> blocks) const;

 private:
  struct Lines {
    ptx::SourceLocation innermost;  // Outside libraries.
    ptx::SourceLocation outermost;
  };

  Place place_of(const ptx::SourceLocation& location, const ptx::Position& position) const;

  const ptx::Module& module_;
  const FlowGraph& graph_;
  std::vector<std::vector<Lines>>
      lines_;  // For each block: at its start, and after each statement.
};

}  // namespace warpwise::passes
