#pragma once

#include <cstdint>
#include <functional>

#include "placer/model.h"

namespace warpwise::placer {

struct Found {
  Placement placement;
  double cycles = 0;  // As Model::estimate gives them.
  uint64_t nodes = 0;
  bool is_best = false;  // Proved, by the model.
};

/// From the original, makes the one move that gains most, until none gains.
Found search_greedily(const Model& model);

/// A space of more than kSurelySearched placements gets only about `max_nodes`, most of them for a
/// local search to start from, and then the best so far stands.
constexpr double kSurelySearched = 2e6;
constexpr uint64_t kMaxNodes = 4000;
Found branch_and_bound(const Model& model, uint64_t max_nodes = kMaxNodes);

/// Visits every placement that fits.
void for_each_placement(const Model& model, const std::function<void(const Placement&)>& visit);
Found search_exhaustively(const Model& model);

}  // namespace warpwise::placer
