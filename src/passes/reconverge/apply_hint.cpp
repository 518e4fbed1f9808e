#include "passes/reconverge/apply_hint.h"

#include <algorithm>
#include <array>

#include "base/bits.h"
#include "base/error.h"
#include "passes/fuse.h"
#include "passes/reconverge/barriers.h"
#include "passes/reconverge/expose.h"
#include "passes/reconverge/hints.h"
#include "passes/reconverge/parking.h"
#include "passes/reconverge/votes.h"

namespace warpwise::passes {
namespace {

/// Works on a copy of a function.
class HintRewriter {
 public:
  HintRewriter(const ptx::Module& module, const ptx::Function& function, const std::string& name)
      : module_(module),
        function_(function),
        start_{ptx::Marker::Kind::kPredict, name},
        point_{ptx::Marker::Kind::kReconverge, name},
        hazards_(module, function),
        graph_(pinned_copy()),
        starts_(isolate_hints(graph_, start_)) {}

  /// Returns whether the function has changed.
  bool run(uint32_t threshold, Steering steering) try {
    if (starts_.empty()) return false;
    describe_start(starts_[0], threshold);
    exposed_ = expose_point(graph_, module_, function_, point_.name, starts_, hazards_);
    while (const std::optional<Region> region = next_region()) {
      describe(*region, threshold);
      check(*region);
      warn_of_copies(*region);
      remove_hints_of(*region);
      for (const uint32_t block : region->blocks) forget_uniformity(graph_.blocks[block]);
      if (steering == Steering::kVotes) {
        steer_with_votes(graph_, *region, remark_.threshold, hazards_);
      } else {
        steer_with_barriers(graph_, *region, remark_.threshold);
      }
      remarks.push_back(remark_);
    }
    if (remarks.empty())
      throw Refusal{text("no thread gets from here to the point {}", point_.name)};
    return true;
  } catch (const Refusal& refusal) {
    if (remark_.refusal.empty()) {
      remark_.refusal = text("{}: {}", to_text(remark_.start), refusal.reason);
    }
    remarks = {remark_};
    return false;
  }

  std::vector<ptx::Statement> body() const { return graph_.to_body(); }

  bool inlined_later_function() const {
    return std::ranges::any_of(exposed_.inlined,
                               [&](const ptx::Function* callee) { return callee > &function_; });
  }

  std::vector<Remark> remarks;

 private:
  ptx::Function pinned_copy() const {
    ptx::Function copy = function_;
    pin_function(copy, module_);
    return copy;
  }

  /// nvcc copies hints as it inlines, peels and unrolls. Lanes at two copies of a point cannot run
  /// together, so of those that follow one start only one counts: the first in the deepest loop. Of
  /// an unrolled loop and its remainder, the first has more copies.
  std::optional<Region> next_region() const {
    const Graph successors = graph_.successors();
    const LoopNest nest(successors);
    const auto loop_of = [&](const FoundHint& point) { return nest.innermost[point.block]; };
    const std::vector<FoundHint> copies = find_hints(graph_, point_);
    std::vector<FoundHint> points = copies;
    std::ranges::stable_sort(points, std::greater(), [&](const FoundHint& point) {
      const uint32_t loop = loop_of(point);
      return std::pair(loop == kNoNode ? 0 : nest.loops[loop].depth,
                       std::ranges::count(copies, loop, loop_of));
    });
    for (const FoundHint& point : points) {
      Region region(successors, starts_, point.block);
      if (!region.entries.empty()) return region;
    }
    return std::nullopt;
  }

  /// The starts from which a thread comes to the region, with no other start between.
  BlockList starts_of(const Region& region) const {
    const Graph successors = graph_.successors();
    BlockSet not_start(graph_.size(), true);
    for (const uint32_t start : starts_) not_start[start] = false;
    BlockList own = starts_;
    std::erase_if(own, [&](uint32_t start) {
      return !reached_from(successors, std::array{start}, not_start)[region.point];
    });
    return own;
  }

  void describe_start(uint32_t start, uint32_t threshold) {
    const ptx::Marker hint = ptx::marker_in(graph_.blocks[start].code[0]).value_or(ptx::Marker{});
    if (threshold == 0) threshold = hint.threshold;
    remark_ = {.start = SourceMap(module_, graph_).of(start, 0),
               .threshold = threshold == 0 ? kWarpSize : threshold};
    remark_.point = remark_.start;
    if (threshold > kWarpSize) throw Refusal{text("a threshold is from 1 to {}", kWarpSize)};
  }

  void describe(const Region& region, uint32_t threshold) {
    describe_start(starts_of(region)[0], threshold);
    const std::vector<FoundHint> points = find_hints(graph_, point_);
    const size_t index = std::ranges::find(points, region.point, &FoundHint::block)->index;
    remark_.point = SourceMap(module_, graph_).of(region.point, index);
    remark_.pattern = Pattern::kCommonCall;
    if (exposed_.at_entry) {
      remark_.callee = exposed_.callee->name;
      const FlowGraph callee(*exposed_.callee);
      remark_.point = SourceMap(module_, callee).beginning_of(0);
    } else if (!region.repeats) {
      remark_.pattern = Pattern::kCommonCode;
    } else {
      const bool merges = is_merged_loop(graph_.successors(), region);
      remark_.pattern = merges ? Pattern::kLoopMerge : Pattern::kIterationDelay;
    }
  }

  void check(const Region& region) {
    // A wait before a point that is reached once takes the point's block into the rounds.
    BlockList blocks = region.blocks;
    if (!region.repeats && has_wait(graph_, region, hazards_)) blocks.push_back(region.point);
    if (const std::string hazard = hazards_.explain(graph_, blocks); !hazard.empty()) {
      remark_.refusal = text("{}, so the lanes that run it cannot be regrouped", hazard);
      throw Refusal{};
    }
    if (remark_.pattern == Pattern::kLoopMerge && region.entries.size() == 1 &&
        loop_around_point(graph_.successors(), region).blocks.size() == region.blocks.size() &&
        cycles_among(graph_.successors(), std::span(region.blocks).subspan(1)).empty()) {
      throw Refusal{
          "no outer loop follows, so a lane that leaves the loop around the point never comes "
          "back. Start the prediction before a loop over tasks, such as warpwise::tasks"};
    }
  }

  /// The copies in an unrolled loop run with the first, and those in its remainder seldom.
  void warn_of_copies(const Region& region) {
    if (!region.repeats) return;
    const BlockList loop = loop_around_point(graph_.successors(), region).blocks;
    size_t copies = 0;
    size_t in_loop = 0;
    for (const FoundHint& point : find_hints(graph_, point_)) {
      copies += region.holds(point.block) ? 1 : 0;
      in_loop += static_cast<size_t>(std::ranges::count(loop, point.block));
    }
    if (copies == 1 || (remark_.pattern == Pattern::kLoopMerge && copies < 2 * in_loop)) return;
    remark_.warning = text(
        "the point has {} copies, and lanes wait at only one. Put `#pragma unroll 1` before its "
        "loop, or make the function that holds it __noinline__",
        copies);
  }

  void remove_hints_of(const Region& region) {
    for (const uint32_t start : starts_of(region)) {
      graph_.blocks[start].code.clear();
      std::erase(starts_, start);
    }
    point_.remove_from(graph_.blocks[region.point].code);
    for (const uint32_t block : region.blocks) point_.remove_from(graph_.blocks[block].code);
  }

  const ptx::Module& module_;
  const ptx::Function& function_;
  const HintName start_;
  const HintName point_;
  const Hazards hazards_;
  FlowGraph graph_;
  BlockList starts_;
  Exposed exposed_;
  Remark remark_;
};

/// A name must be declared before its use, and inlined code brings its own.
void move_to_end(ptx::Module& module, size_t index) {
  ptx::Function definition = module.functions[index];
  ptx::Function& declaration = module.functions[index];
  declaration.has_body = false;
  declaration.body.clear();
  declaration.pragmas.clear();
  if (declaration.is_kernel) declaration.directives.clear();
  module.functions.push_back(std::move(definition));
}

}  // namespace

std::vector<Remark> apply_hint(ptx::Module& module, const std::string& function,
                               const std::string& name, uint32_t threshold, Steering steering) {
  const ptx::Function* host = module.find_function(function);
  const auto index = static_cast<size_t>(host - module.functions.data());
  HintRewriter rewriter(module, *host, name);
  if (rewriter.run(threshold, steering)) {
    module.functions[index].body = rewriter.body();
    if (rewriter.inlined_later_function()) move_to_end(module, index);
  }
  return std::move(rewriter.remarks);
}

}  // namespace warpwise::passes
