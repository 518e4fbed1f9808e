#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/graph.h"

namespace warpwise::passes {

using BlockList = std::vector<uint32_t>;
using BlockSet = std::vector<bool>;

/// The blocks that can be reached from `sources` through `allowed` ones. A source counts only if it
/// is reached again.
BlockSet reached_from(const Graph& graph, std::span<const uint32_t> sources,
                      const BlockSet& allowed);

/// The largest cycles among `blocks`. Each starts with the block by which a walk from the first of
/// `blocks` enters it.
std::vector<BlockList> cycles_among(const Graph& graph, std::span<const uint32_t> blocks);

struct Loop {
  BlockList blocks;  // The header first. If there are several entries, one stands as the header.
  uint32_t parent = kNoNode;
  uint32_t depth = 1;

  uint32_t header() const { return blocks.front(); }
};

/// The loops that can be reached from block 0, irreducible ones too.
struct LoopNest {
  explicit LoopNest(const Graph& graph);

  bool contains(uint32_t loop, uint32_t block) const;

  std::vector<Loop> loops;          // Each after its parent.
  std::vector<uint32_t> innermost;  // For each block, a loop or kNoNode.
};

/// Whether no lane can go round the loop without passing `block`.
bool is_on_every_trip(const Graph& graph, const Loop& loop, uint32_t block);

}  // namespace warpwise::passes
