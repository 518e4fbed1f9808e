#pragma once

#include <optional>
#include <string_view>

#include "cuda/graph/graph.h"

// What may change in an executable graph. `flags` are those of its instantiation.

namespace warpwise::cuda::graph {

struct Obstacle {
  cudaGraphExecUpdateResult result;
  std::string_view why;
  // In the graph with the new parameters.
  const Node* node = nullptr;
  const Node* dependency = nullptr;
};

std::optional<Obstacle> obstacle_to(const Operation& before, const Operation& after,
                                    uint64_t flags);

/// Gives `target` the parameters of `source`, or else changes nothing.
std::optional<Obstacle> try_update(Graph& target, const Graph& source, uint64_t flags);

}  // namespace warpwise::cuda::graph
