#pragma once

#include <cstdint>
#include <span>

#include "passes/flow/loops.h"

namespace warpwise::passes {

/// Where a prediction holds: the blocks in which a thread has passed a start (it has *joined*), and
/// can still reach the point without passing one again (the point is *live*).
struct Region {
  /// No block is both a start and the point. A region with no entries is empty.
  Region(const Graph& graph, std::span<const uint32_t> starts, uint32_t meeting_point);

  uint32_t point;
  bool repeats = false;  // A thread can reach the point again, and so rejoins after it.
  BlockSet inside;       // Has the point only if it repeats.
  BlockList blocks;      // The same, in the order in which a thread can first reach them.
  BlockList sources;     // Outside, with an edge to a block inside or to the point.
  BlockList entries;     // Where those edges lead.
  BlockList exits;       // Outside and not the point, with an edge from inside.

  bool holds(uint32_t block) const { return block < inside.size() && inside[block]; }
  bool is_entered_at(uint32_t block) const { return block == point || holds(block); }

  /// Counts the point's own block as inside, though no thread comes back to it.
  void include_point(const Graph& graph);

 private:
  void find_borders(const Graph& graph);
};

}  // namespace warpwise::passes
