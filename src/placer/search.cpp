#include "placer/search.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace warpwise::placer {
namespace {

/// Smaller gains are rounding.
constexpr double kLeastGain = 1e-9;

bool beats(double cycles, double best) { return cycles < best * (1 - kLeastGain); }

void consider(Found& found, const Placement& placement, const Model& model) {
  if (!model.fits(placement)) return;
  ++found.nodes;
  if (const double cycles = model.estimate(placement).cycles(); beats(cycles, found.cycles)) {
    found.cycles = cycles;
    found.placement = placement;
  }
}

Found original_of(const Model& model) {
  const Placement original = model.space().original();
  if (!model.fits(original)) return {original, std::numeric_limits<double>::infinity()};
  return {original, model.estimate(original).cycles(), 1};
}

/// A node's bound is the greater of two. One is the time of the arrays that it has placed. The
/// other is linear, from the tangent at the greedy placement, and so can add each open array's
/// cheapest memory.
class BranchAndBound {
 public:
  BranchAndBound(const Model& model, uint64_t max_nodes)
      : model_(model),
        max_nodes_(max_nodes),
        found_(search_greedily(model)),
        placement_(found_.placement) {
    if (model.fits(placement_)) weights_ = tangent_at(model.estimate(placement_).loads);
    for (uint32_t array = 0; array < placement_.size(); ++array) {
      if (model.space().arrays[array].memories.size() > 1) open(array);
    }
    // The arrays that weigh most come first, since they tighten the bounds most.
    std::ranges::stable_sort(levels_, std::greater{},
                             [](const Level& level) { return level.branches.back().least; });
    for (size_t depth = levels_.size(); depth-- > 1;) {
      levels_[depth - 1].least_below =
          levels_[depth].least_below + levels_[depth].branches.front().least;
    }
  }

  Found run() && {
    found_.is_best = true;
    if (!levels_.empty() && model_.fits(placement_))
      descend(0, linear(model_.estimate(placement_)));
    return std::move(found_);
  }

 private:
  struct Branch {
    double least = 0;
    uint8_t memory = 0;
  };

  struct Level {
    uint32_t array = 0;
    std::vector<Branch> branches;  // The cheapest first.
    double least_below = 0;
  };

  double linear(const Estimate& estimate) const {
    return weighted_sum(weights_, estimate.loads) + estimate.copy_cycles;
  }

  void open(uint32_t array) {
    Level& level = levels_.emplace_back(array);
    for (const uint8_t memory : model_.space().arrays[array].memories) {
      level.branches.push_back({linear(model_.least(array, memory)), memory});
    }
    std::ranges::stable_sort(level.branches, {}, &Branch::least);
    placement_[array] = kOpen;
  }

  void descend(size_t depth, double placed) {
    const Level& level = levels_[depth];
    for (const auto [least, memory] : level.branches) {
      if (!beats(placed + least + level.least_below, found_.cycles)) break;
      if (found_.nodes >= max_nodes_) {
        found_.is_best = false;
        break;
      }
      placement_[level.array] = memory;
      if (depth + 1 == levels_.size()) {
        consider(found_, placement_, model_);
      } else if (model_.fits(placement_)) {
        ++found_.nodes;
        const Estimate estimate = model_.estimate(placement_);
        if (beats(estimate.cycles(), found_.cycles)) descend(depth + 1, linear(estimate));
      }
    }
    placement_[level.array] = kOpen;
  }

  const Model& model_;
  uint64_t max_nodes_;
  Found found_;
  Placement placement_;
  Loads weights_{};
  std::vector<Level> levels_;
};

}  // namespace

Found search_greedily(const Model& model) {
  Found found = original_of(model);
  for (Placement start; start != found.placement;) {
    start = found.placement;
    Placement moved = start;
    for (size_t array = 0; array < start.size(); ++array) {
      for (const uint8_t memory : model.space().arrays[array].memories) {
        moved[array] = memory;
        if (memory != start[array]) consider(found, moved, model);
      }
      moved[array] = start[array];
    }
  }
  return found;
}

Found branch_and_bound(const Model& model, uint64_t max_nodes) {
  return BranchAndBound(model, model.space().size() > kSurelySearched ? max_nodes : UINT64_MAX)
      .run();
}

void for_each_placement(const Model& model, const std::function<void(const Placement&)>& visit) {
  const std::vector<Space::Array>& arrays = model.space().arrays;
  Placement placement = model.space().original();
  std::vector<size_t> digits(arrays.size());
  for (bool more = true; more;) {
    if (model.fits(placement)) visit(placement);
    more = false;
    for (size_t array = 0; array < arrays.size() && !more; ++array) {
      digits[array] = (digits[array] + 1) % arrays[array].memories.size();
      placement[array] = arrays[array].memories[digits[array]];
      more = digits[array] != 0;
    }
  }
}

Found search_exhaustively(const Model& model) {
  Found found = original_of(model);
  for_each_placement(model, [&](const Placement& placement) { consider(found, placement, model); });
  found.is_best = true;
  return found;
}

}  // namespace warpwise::placer
