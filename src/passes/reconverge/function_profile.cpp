#include "passes/reconverge/function_profile.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <set>

#include "base/bits.h"
#include "passes/flow/calls.h"

namespace warpwise::passes {
namespace {

double mean_lanes(const Issued& issued) {
  return static_cast<double>(issued.thread_instructions) /
         static_cast<double>(std::max<uint64_t>(issued.warp_instructions, 1));
}

void count_issues(FunctionProfile& function, const ptx::Module& module, const ptx::CallGraph& calls,
                  const DivergenceProfile& profile) {
  std::set<uint32_t> counted;  // Inline assembly puts several instructions on a line.
  const auto count = [&](uint32_t block, const ptx::Instruction& instruction) -> uint64_t {
    const auto line = profile.find(instruction.position.line);
    if (line == profile.end() || !counted.insert(line->first).second) return 0;
    function.issued[block].warp_instructions += line->second.warp_instructions;
    function.issued[block].thread_instructions += line->second.thread_instructions;
    return line->second.warp_instructions;
  };
  for (uint32_t block = 0; block < function.graph.size(); ++block) {
    if (function.dominators[block] == kNoNode) continue;
    for (const ptx::Statement& statement : function.graph.blocks[block].code) {
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      const uint64_t times = instruction != nullptr ? count(block, *instruction) : 0;
      const ptx::Function* callee = callee_of(statement, module);
      if (times == 0 || callee == nullptr || !callee->has_body || callee->is_kernel) continue;
      function.calls.push_back({block, calls.index_of(*callee), static_cast<double>(times)});
    }
    if (const auto& branch = function.graph.blocks[block].branch) count(block, *branch);
    function.costs[block] = static_cast<double>(function.issued[block].warp_instructions);
  }
  std::ranges::stable_sort(function.calls, std::greater(), &FunctionProfile::Call::count);
}

/// What is called only by address goes to the blocks with such calls, by their own cost.
void share_out_indirect(FunctionProfile& function, double cost) {
  const auto calls_by_address = [](const ptx::Statement& statement) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    if (instruction == nullptr || instruction->opcode() != "call") return false;
    return !ptx::CallSite::of(*instruction).value_or(ptx::CallSite{}).prototype.empty();
  };
  BlockList blocks;
  double weight = 0;
  for (uint32_t block = 0; block < function.graph.size(); ++block) {
    if (std::ranges::none_of(function.graph.blocks[block].code, calls_by_address)) continue;
    blocks.push_back(block);
    weight += function.costs[block];
  }
  if (weight == 0) return;
  for (const uint32_t block : blocks) function.costs[block] *= 1 + cost / weight;
}

}  // namespace

FunctionProfile::FunctionProfile(const ptx::Function& function)
    : graph(function),
      successors(graph.successors()),
      nest(successors),
      dominators(immediate_dominators(successors)),
      dominated(graph.size()),
      issued(graph.size()),
      costs(graph.size()) {
  for (uint32_t block = 1; block < graph.size(); ++block) {
    if (dominators[block] != kNoNode) dominated[dominators[block]].push_back(block);
  }
}

double FunctionProfile::lanes(uint32_t block) const {
  for (; dominators[block] != kNoNode; block = dominators[block]) {
    double most = mean_lanes(issued[block]);
    const uint32_t loop = nest.innermost[block];
    if (most == 0 && loop != kNoNode && nest.loops[loop].header() == block) {
      for (const uint32_t member : nest.loops[loop].blocks) {
        if (nest.innermost[member] == loop) most = std::max(most, mean_lanes(issued[member]));
      }
    }
    if (most != 0) return most;
    if (block == 0) break;
  }
  return kWarpSize;
}

uint32_t FunctionProfile::block_before(uint32_t loop) const {
  uint32_t block = nest.loops[loop].header();
  while (nest.contains(loop, block)) block = dominators[block];
  return block;
}

double FunctionProfile::cost_dominated_by(uint32_t block) const {
  const uint32_t loop = nest.innermost[block];
  const BlockSet below = reached_from(dominated, std::array{block}, BlockSet(graph.size(), true));
  double cost = costs[block];
  for (uint32_t each = 0; each < graph.size(); ++each) {
    if (below[each] && nest.contains(loop, each)) cost += costs[each];
  }
  return cost;
}

std::vector<FunctionProfile> profile_all(const ptx::Module& module, const ptx::CallGraph& calls,
                                         const DivergenceProfile& profile) {
  std::vector<FunctionProfile> functions;
  std::vector<double> times_called(calls.functions().size());
  for (const ptx::Function* function : calls.functions()) {
    count_issues(functions.emplace_back(*function), module, calls, profile);
    for (const FunctionProfile::Call& call : functions.back().calls) {
      times_called[call.callee] += call.count;
    }
  }
  // Callees come first. Within a recursion, a call adds only what is known by then.
  BlockSet shared_out(functions.size());
  const std::vector<BlockList> components = strong_components(calls.callees());
  for (const uint32_t index : std::views::reverse(components) | std::views::join) {
    FunctionProfile& function = functions[index];
    double indirect = 0;
    for (const uint32_t callee : calls.callees()[index]) {
      if (times_called[callee] != 0 || shared_out[callee] || functions[callee].total_cost == 0) {
        continue;
      }
      shared_out[callee] = true;
      indirect += functions[callee].total_cost;
    }
    share_out_indirect(function, indirect);
    for (const FunctionProfile::Call& call : function.calls) {
      function.costs[call.block] +=
          functions[call.callee].total_cost * call.count / times_called[call.callee];
    }
    function.total_cost = std::accumulate(function.costs.begin(), function.costs.end(), 0.0);
  }
  return functions;
}

}  // namespace warpwise::passes
