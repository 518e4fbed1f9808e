#include "placer/search.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/bits.h"

namespace warpwise::placer {
namespace {

/// Smaller gains are rounding.
constexpr double kLeastGain = 1e-9;

bool beats(double cycles, double best) { return cycles < best * (1 - kLeastGain); }

constexpr double kNever = std::numeric_limits<double>::infinity();

/// Returns the placement's cycles.
double consider(Found& found, const Placement& placement, const Model& model) {
  if (!model.fits(placement)) return kNever;
  ++found.nodes;
  const double cycles = model.estimate(placement).cycles();
  if (beats(cycles, found.cycles)) {
    found.cycles = cycles;
    found.placement = placement;
  }
  return cycles;
}

Found original_of(const Model& model) {
  Found found{model.space().original(), kNever};
  consider(found, model.space().original(), model);
  return found;
}

void climb(Found& found, const Model& model) {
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
}

/// Moves one array, and every other time gives its old memory to a second.
Placement neighbour_of(Placement placement, const Space& space, uint64_t seed) {
  const auto below = [&](size_t bound) { return (seed = mix_bits(seed + 1)) % bound; };
  const size_t array = below(placement.size());
  const std::vector<uint8_t>& memories = space.arrays[array].memories;
  const uint8_t vacated = std::exchange(placement[array], memories[below(memories.size())]);
  const size_t second = below(2 * placement.size());
  if (second < placement.size() &&
      std::ranges::count(space.arrays[second].memories, vacated) != 0) {
    placement[second] = vacated;
  }
  return placement;
}

/// Threshold accepting: a seeded walk that takes ever smaller losses. It gets past what stops the
/// greedy search, such as a large array that holds the room of several small ones.
Found wander(const Model& model, uint64_t steps) {
  constexpr double kFirstLoss = 0.15;
  Found found = original_of(model);
  Placement at = found.placement;
  double cycles = found.cycles;
  for (uint64_t seed = 0; found.nodes < steps && seed < 8 * steps; ++seed) {
    Placement next = neighbour_of(at, model.space(), seed);
    if (next == at) continue;
    const double left = 1 - static_cast<double>(found.nodes) / static_cast<double>(steps);
    const double next_cycles = consider(found, next, model);
    if (next_cycles > cycles * (1 + kFirstLoss * left * left)) continue;
    at = std::move(next);
    cycles = next_cycles;
  }
  climb(found, model);
  return found;
}

/// A node's bound is the greater of two. One is the time of the arrays that it has placed. The
/// other is linear, from the tangent at the starting placement, and so can add each open array's
/// cheapest memory.
class BranchAndBound {
 public:
  BranchAndBound(const Model& model, Found start, uint64_t max_nodes)
      : model_(model),
        max_nodes_(max_nodes),
        found_(std::move(start)),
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
  climb(found, model);
  return found;
}

Found branch_and_bound(const Model& model, uint64_t max_nodes) {
  if (model.space().size() <= kSurelySearched) {
    return BranchAndBound(model, search_greedily(model), UINT64_MAX).run();
  }
  return BranchAndBound(model, wander(model, max_nodes * 3 / 4), max_nodes).run();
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
