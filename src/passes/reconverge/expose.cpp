#include "passes/reconverge/expose.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "passes/flow/calls.h"
#include "passes/fuse.h"
#include "passes/reconverge/hints.h"
#include "ptx/names.h"

namespace warpwise::passes {
namespace {

constexpr size_t kMaxInlinedStatements = 100'000;

class Exposer {
 public:
  Exposer(FlowGraph& graph, const ptx::Module& module, const ptx::Function& function,
          const BlockList& starts, const Hazards& hazards)
      : graph_(graph),
        module_(module),
        calls_(module, function),
        starts_(starts),
        hazards_(hazards) {}

  Exposed expose(const HintName& point) && {
    BlockList sites;
    for (const uint32_t target : targets_for(point)) {
      result_.callee = calls_.functions()[target];
      sites = inline_down_to(target);
      if (!sites.empty()) break;
    }
    if (sites.empty()) {
      throw Refusal{
          text("no WARPWISE_RECONVERGE({0}) follows in this file, and no direct call of a "
               "__noinline__ function named {0}. Check the spelling",
               point.name)};
    }
    try {
      gather(sites, point);
    } catch (const Refusal& refusal) {
      throw Refusal{text("the calls of {} cannot be made one: {}",
                         ptx::demangle(result_.callee->name), refusal.reason)};
    }
    return std::move(result_);
  }

 private:
  BlockList targets_for(const HintName& point) const {
    BlockList marked;
    BlockList so_named;
    for (uint32_t index = 1; index < calls_.functions().size(); ++index) {
      const ptx::Function& function = *calls_.functions()[index];
      if (point.is_in(function.body)) marked.push_back(index);
      if (ptx::plain_name(function.name) == point.name) so_named.push_back(index);
    }
    return marked.empty() ? so_named : marked;
  }

  /// The calls of `wanted` functions that follow a start, each in a block of its own.
  BlockList find_sites(const BlockSet& wanted) {
    const auto is_wanted = [&](const ptx::Statement& statement) {
      const ptx::Function* callee = callee_of(statement, module_);
      return callee != nullptr && callee->has_body && !callee->is_kernel &&
             wanted[calls_.index_of(*callee)];
    };
    const auto sites_within = [&](const BlockSet& allowed) {
      const BlockSet reached = reached_from(graph_.successors(), starts_, allowed);
      std::vector<FoundHint> sites;
      for (const uint32_t block : graph_.order) {
        const std::vector<ptx::Statement>& code = graph_.blocks[block].code;
        for (size_t index = 0; index < code.size() && reached[block]; ++index) {
          if (is_wanted(code[index])) sites.push_back({block, index});
        }
      }
      return sites;
    };
    // Calls beyond a barrier are no part of the prediction, unless it has none without them.
    BlockSet safe;
    for (const FlowBlock& block : graph_.blocks) safe.push_back(hazards_.is_safe(block));
    std::vector<FoundHint> sites = sites_within(safe);
    if (sites.size() < 2) sites = sites_within(BlockSet(graph_.size(), true));

    BlockList blocks;
    for (const FoundHint& site : std::views::reverse(sites)) {
      blocks.insert(blocks.begin(), graph_.isolate(site.block, site.index));
    }
    return blocks;
  }

  /// Returns the calls of `target` that there then are. Recursive functions stay as they are.
  BlockList inline_down_to(uint32_t target) {
    const Graph& callees = calls_.callees();
    BlockSet can_be_inlined(callees.size());
    for (const BlockList& component : strong_components(callees)) {
      can_be_inlined[component[0]] = !is_cyclic(callees, component);
    }
    BlockSet leads_there = reached_from(reversed(callees), std::array{target}, can_be_inlined);
    leads_there[target] = true;
    for (;;) {
      BlockList sites = find_sites(leads_there);
      const size_t inlined_before = result_.inlined.size();
      for (const uint32_t site : sites) {
        const ptx::Function& callee = *callee_of(graph_.blocks[site].code[0], module_);
        if (&callee != result_.callee) inline_copy(site, callee);
      }
      if (result_.inlined.size() == inlined_before) return sites;
    }
  }

  void inline_copy(uint32_t site, const ptx::Function& callee) try {
    statements_ += callee.body.size();
    if (statements_ > kMaxInlinedStatements) {
      throw Refusal{text("that would copy more than {} statements", kMaxInlinedStatements)};
    }
    ptx::Function copy = callee;
    pin_function(copy, module_);
    inline_call(graph_, site, copy);
    result_.inlined.push_back(&callee);
  } catch (const Refusal& refusal) {
    throw Refusal{text("{} cannot be inlined: {}", ptx::demangle(callee.name), refusal.reason)};
  }

  void gather(const BlockList& sites, const HintName& point) {
    const ptx::Function& callee = *result_.callee;
    const std::vector<FoundHint> marked = find_hints(FlowGraph(callee), point);
    result_.at_entry = marked.empty() || marked[0].block == 0;
    const uint32_t common = merge_calls(graph_, sites, callee);
    std::vector<ptx::Statement>& code = graph_.blocks[common].code;
    if (result_.at_entry) {
      code.emplace(code.begin(), ptx::declaration_of({point.kind, 0, point.name}));
      return;
    }
    const auto call = std::ranges::find_if(
        code, [&](const ptx::Statement& each) { return callee_of(each, module_) != nullptr; });
    inline_copy(graph_.isolate(common, static_cast<size_t>(call - code.begin())), callee);
  }

  FlowGraph& graph_;
  const ptx::Module& module_;
  const ptx::CallGraph calls_;
  const BlockList& starts_;
  const Hazards& hazards_;
  Exposed result_;
  size_t statements_ = 0;
};

}  // namespace

Exposed expose_point(FlowGraph& graph, const ptx::Module& module, const ptx::Function& function,
                     const std::string& name, const BlockList& starts, const Hazards& hazards) {
  const HintName point{ptx::Marker::Kind::kReconverge, name};
  if (!find_hints(graph, point).empty()) return {};
  return Exposer(graph, module, function, starts, hazards).expose(point);
}

}  // namespace warpwise::passes
