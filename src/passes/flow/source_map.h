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
  /// Of the first statement in the block that has a line of its own. If that is in an inlined
  /// function and the branch that leads here is not, of the call.
  Place beginning_of(uint32_t block) const;
  /// The first line, in the function's own text, at which one of `blocks` ends. For a loop, that is
  /// its `for` or `while`.
  Place first_ending(std::span<const uint32_t> blocks) const;

 private:
  /// A line, after the calls by which it was inlined. It stops short of a library's code.
  using Chain = std::vector<ptx::SourceLocation>;

  const Chain& chain_at(uint32_t block, size_t index) const {
    return chains_[lines_[block][index]];
  }
  const Chain& last_chain(uint32_t block) const { return chains_[lines_[block].back()]; }
  ptx::Position position_of(uint32_t block, size_t index) const;
  Place place_of(const ptx::SourceLocation& location, const ptx::Position& position) const;

  const ptx::Module& module_;
  const FlowGraph& graph_;
  std::vector<Chain> chains_ = {{ptx::SourceLocation{}}};
  /// For each block, the chain at its start and after each statement.
  std::vector<std::vector<size_t>> lines_;
};

}  // namespace warpwise::passes
