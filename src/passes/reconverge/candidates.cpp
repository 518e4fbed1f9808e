#include "passes/reconverge/candidates.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "passes/reconverge/function_profile.h"
#include "passes/reconverge/hazards.h"

namespace warpwise::passes {
namespace {

/// A place loses lanes if it runs with less than this share of those before it.
constexpr double kThinned = 0.9;

/// The end of a block from which a prediction could start.
struct Start {
  BlockName block;
  double lanes = 0;
  bool is_safe = true;
};

class CandidateSearch {
 public:
  CandidateSearch(const ptx::Module& module, const ptx::Function& kernel,
                  const DivergenceProfile& profile)
      : calls_(module, kernel),
        hazards_(module, kernel),
        functions_(profile_all(module, calls_, profile)) {}

  std::vector<Candidate> run() && {
    outer_starts_.resize(functions_.size());
    for (const BlockList& component : strong_components(calls_.callees())) {
      for (const uint32_t function : component) search(function);
    }
    std::ranges::stable_sort(found_, std::greater(), &Candidate::saving);
    std::vector<Candidate> all;
    for (const ptx::Function* function : calls_.functions()) {
      for (Prediction& hinted : hints_in(*function)) all.push_back({std::move(hinted), 1});
    }
    all.insert(all.end(), found_.begin(), found_.end());
    return all;
  }

 private:
  BlockName name_of(uint32_t function, uint32_t block) const {
    return {calls_.functions()[function]->name, block};
  }

  bool is_safe(const FunctionProfile& function, const BlockList& blocks) const {
    return std::ranges::all_of(
        blocks, [&](uint32_t block) { return hazards_.is_safe(function.graph.blocks[block]); });
  }

  /// Before `loop`, and before the outermost safe loop around it, which may be a caller's. The more
  /// tasks a region has, the better they balance; the fewer, the better lanes coalesce.
  std::vector<Start> starts_before(uint32_t index, uint32_t loop) const {
    const FunctionProfile& function = functions_[index];
    std::vector<Start> starts;
    for (; loop != kNoNode; loop = function.nest.loops[loop].parent) {
      const Loop& around = function.nest.loops[loop];
      const uint32_t before = function.block_before(loop);
      const Start start{name_of(index, before), function.lanes(before),
                        is_safe(function, around.blocks)};
      // One that is unsafe is offered only so that the user learns why it is refused.
      if (!start.is_safe && !starts.empty()) return starts;
      starts.resize(std::min<size_t>(starts.size(), 1));
      starts.push_back(start);
      if (!start.is_safe) return starts;
    }
    if (outer_starts_[index] && is_safe(function, function.graph.order)) {
      starts.resize(std::min<size_t>(starts.size(), 1));
      starts.push_back(*outer_starts_[index]);
    }
    return starts;
  }

  /// `cost` runs with `lanes`, and could with as many as the start has.
  void offer(const std::vector<Start>& starts, const BlockName& point, double cost, double lanes) {
    for (const Start& start : std::views::reverse(starts)) {
      if (lanes >= kThinned * start.lanes) continue;
      found_.push_back({{.start = start.block, .point = point},
                        cost * (1 - lanes / start.lanes) / functions_[0].total_cost});
    }
  }

  void search(uint32_t index) {
    const FunctionProfile& function = functions_[index];
    if (function.total_cost == 0) return;
    for (uint32_t loop = 0; loop < function.nest.loops.size(); ++loop) find_loop_merge(index, loop);
    for (uint32_t block = 1; block < function.graph.size(); ++block) {
      find_iteration_delay(index, block);
    }
    find_common_calls(index);
    pass_starts_to_callees(index);
  }

  /// A loop that lanes leave one by one.
  void find_loop_merge(uint32_t index, uint32_t loop) {
    const FunctionProfile& function = functions_[index];
    const Loop& inner = function.nest.loops[loop];
    const double lanes = function.lanes(inner.header());
    if (lanes >= kThinned * function.lanes(function.block_before(loop))) return;
    double cost = 0;
    for (const uint32_t block : inner.blocks) cost += function.costs[block];
    if (cost == 0) return;
    offer(starts_before(index, inner.parent), name_of(index, inner.header()), cost, lanes);
  }

  /// One side of a branch, that only some lanes take in each trip.
  void find_iteration_delay(uint32_t index, uint32_t block) {
    const FunctionProfile& function = functions_[index];
    const uint32_t loop = function.nest.innermost[block];
    const uint32_t branch = function.dominators[block];
    if (function.costs[block] == 0 || branch == kNoNode ||
        function.nest.innermost[branch] != loop ||
        function.lanes(block) >= kThinned * function.lanes(branch)) {
      return;
    }
    if (loop != kNoNode &&
        is_on_every_trip(function.successors, function.nest.loops[loop], block)) {
      return;
    }
    offer(starts_before(index, loop), name_of(index, block), function.cost_dominated_by(block),
          function.lanes(block));
  }

  /// A function that is reached from several places, each with a part of the lanes.
  void find_common_calls(uint32_t index) {
    const FunctionProfile& function = functions_[index];
    if (function.calls.size() < 2) return;
    const Graph callers = reversed(calls_.callees());
    for (uint32_t callee = 1; callee < functions_.size(); ++callee) {
      if (callee == index || functions_[callee].total_cost == 0) continue;
      BlockSet leads_there =
          reached_from(callers, std::array{callee}, BlockSet(callers.size(), true));
      leads_there[callee] = true;
      uint32_t start = kNoNode;
      uint32_t sites = 0;
      for (const FunctionProfile::Call& call : function.calls) {
        if (!leads_there[call.callee] || call.block == 0) continue;
        const uint32_t before = function.dominators[call.block];
        start = ++sites == 1 ? before : common_dominator(function.dominators, start, before);
      }
      if (sites < 2) continue;
      std::vector<Start> starts = starts_before(index, function.nest.innermost[start]);
      if (starts.size() > 1) starts.erase(starts.begin());
      starts.push_back({name_of(index, start), function.lanes(start)});
      offer(starts, name_of(callee, 0), functions_[callee].total_cost, functions_[callee].lanes(0));
    }
  }

  void pass_starts_to_callees(uint32_t index) {
    const FunctionProfile& function = functions_[index];
    for (const FunctionProfile::Call& call : function.calls) {
      const std::vector<Start> starts = starts_before(index, function.nest.innermost[call.block]);
      if (outer_starts_[call.callee] || starts.empty() || !starts.back().is_safe) continue;
      outer_starts_[call.callee] = starts.back();
    }
  }

  const ptx::CallGraph calls_;
  const Hazards hazards_;
  const std::vector<FunctionProfile> functions_;
  /// For each function, before a loop around its most frequent call in its first caller.
  std::vector<std::optional<Start>> outer_starts_;
  std::vector<Candidate> found_;
};

}  // namespace

std::vector<Candidate> find_candidates(const ptx::Module& module, const ptx::Function& kernel,
                                       const DivergenceProfile& profile) {
  return CandidateSearch(module, kernel, profile).run();
}

}  // namespace warpwise::passes
