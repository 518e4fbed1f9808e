#include "passes/placement/analysis/patterns.h"

#include <algorithm>
#include <set>
#include <utility>

#include "passes/flow/loops.h"

namespace warpwise::passes::analysis {
namespace {

using enum AccessPattern;

AccessPattern pattern_of_special(std::string_view name) {
  if (name == "%tid" || name == "%laneid") return kAffine;
  return name.starts_with("%lanemask") ? kIrregular : kUniform;
}

/// For each block, the first other one that all paths from it pass, or kNoNode.
std::vector<uint32_t> meeting_points(const Graph& successors) {
  // Node 0 is the end of the kernel, and each block is one higher.
  Graph backward(successors.size() + 1);
  for (uint32_t block = 0; block < successors.size(); ++block) {
    if (successors[block].empty()) backward[0].push_back(block + 1);
    for (const uint32_t next : successors[block]) backward[next + 1].push_back(block + 1);
  }
  std::vector<uint32_t> points = immediate_dominators(backward);
  points.erase(points.begin());
  for (uint32_t& point : points) point = point == 0 || point == kNoNode ? kNoNode : point - 1;
  return points;
}

class PatternFinder {
 public:
  PatternFinder(const KernelSteps& kernel, const FlowGraph& graph, std::span<const Reach> reaches)
      : kernel_(kernel),
        reaches_(reaches),
        successors_(graph.successors()),
        meeting_points_(meeting_points(successors_)),
        loops_(successors_),
        readers_(kernel.steps_by_node(&Step::reads)),
        writers_(kernel.steps_by_node(&Step::writes)),
        diverges_(graph.size()),
        sides_(graph.size()),
        merged_(kernel.steps.size()) {
    for (const Node& node : kernel.nodes) {
      patterns_.push_back(node.is_special ? pattern_of_special(node.name) : kUniform);
    }
    for (const Step& step : kernel.steps) pending_.insert(pending_.end(), kernel.index_of(step));
  }

  std::vector<AccessPattern> run() && {
    while (!pending_.empty()) visit(kernel_.steps[pending_.extract(pending_.begin()).value()]);
    std::vector<AccessPattern> found;
    found.reserve(kernel_.steps.size());
    for (const Step& step : kernel_.steps) found.push_back(seen_by(step, step.address));
    return found;
  }

 private:
  AccessPattern seen_by(const Step& step, uint32_t node) const {
    if (node == kNoNode) return kUniform;
    const std::vector<uint32_t>& merged = merged_[kernel_.index_of(step)];
    return std::ranges::find(merged, node) != merged.end() ? kIrregular : patterns_[node];
  }

  void raise(uint32_t node, AccessPattern pattern) {
    if (pattern <= patterns_[node]) return;
    patterns_[node] = pattern;
    pending_.insert(readers_[node].begin(), readers_[node].end());
  }

  void visit(const Step& step) {
    const AccessPattern result = result_of(step);
    if (step.is_branch() && result != kUniform && !diverges_[step.block]) diverge(step.block);
    const bool is_partial = seen_by(step, step.guard) != kUniform;
    for (const uint32_t node : step.writes) {
      raise(node, is_partial && writers_[node].size() > 1 ? kIrregular : result);
    }
  }

  AccessPattern result_of(const Step& step) const {
    const ptx::Instruction& instruction = *step.instruction;
    if (instruction.is_any_of({"vote", "redux", "activemask", "bar", "barrier"})) return kUniform;
    if (instruction.is_any_of({"elect", "call"}) || (step.use && !step.use->plain)) {
      return kIrregular;
    }
    AccessPattern widest = kUniform;
    for (const uint32_t node : step.reads) {
      if (node != step.guard || step.is_branch()) widest = std::max(widest, seen_by(step, node));
    }
    if (widest == kUniform || broadcasts(step)) return kUniform;
    return widest == kAffine && is_linear(step) ? kAffine : kIrregular;
  }

  bool is_uniform_operand(const Step& step, size_t operand) const {
    if (operand >= step.instruction->operands.size()) return false;
    const std::string_view name = step.instruction->operands[operand].name;
    return std::ranges::none_of(step.reads, [&](uint32_t node) {
      return kernel_.nodes[node].name == name.substr(0, name.find('.')) &&
             seen_by(step, node) != kUniform;
    });
  }

  bool broadcasts(const Step& step) const {
    constexpr uint64_t kWholeWarp = 31;
    const ptx::Instruction& instruction = *step.instruction;
    return instruction.opcode() == "shfl" && instruction.has("idx") &&
           is_uniform_operand(step, 2) && instruction.operands.size() > 3 &&
           instruction.operands[3].value == kWholeWarp;
  }

  bool is_linear(const Step& step) const {
    const ptx::Instruction& instruction = *step.instruction;
    if (step.use) {
      return reaches_[kernel_.index_of(step)].others[kLocalRoot] &&
             seen_by(step, step.address) == kUniform;
    }
    if (is_float(step.type) || instruction.has("hi")) return false;
    // nvcc writes `or` for an add that cannot carry.
    if (instruction.is_any_of({"mul", "mad", "mul24", "mad24", "or"})) {
      return is_uniform_operand(step, 1) || is_uniform_operand(step, 2);
    }
    if (instruction.opcode() == "shl") return is_uniform_operand(step, 2);
    if (instruction.opcode() == "selp") return is_uniform_operand(step, 3);
    return instruction.is_any_of({"mov", "cvt", "cvta", "add", "sub", "neg", "not"});
  }

  /// Marks in `sides_` the successors of `branch` from which each block is reached before the
  /// lanes meet again. Returns those blocks.
  BlockList mark_sides(uint32_t branch) {
    BlockList region;
    for (size_t index = 0; index < successors_[branch].size(); ++index) {
      const uint64_t side = uint64_t{1} << index % 64;
      for (BlockList open = {successors_[branch][index]}; !open.empty();) {
        const uint32_t block = open.back();
        open.pop_back();
        if (block == meeting_points_[branch] || (sides_[block] & side) != 0) continue;
        if (sides_[block] == 0) region.push_back(block);
        sides_[block] |= side;
        if (block == branch) continue;
        open.insert(open.end(), successors_[block].begin(), successors_[block].end());
      }
    }
    return region;
  }

  /// What one side writes is irregular to readers that lanes from another side reach too.
  void diverge(uint32_t branch) {
    diverges_[branch] = true;
    const BlockList region = mark_sides(branch);
    // The next trip brings the merged value back to the side that wrote it.
    const bool comes_back = loops_.innermost[branch] != kNoNode && sides_[branch] == 0;
    for (const uint32_t block : region) {
      for (const Step& writer : kernel_.of_block(block)) {
        for (const uint32_t node : writer.writes) merge(node, sides_[block], comes_back);
      }
    }
    for (const uint32_t block : region) sides_[block] = 0;
  }

  void merge(uint32_t node, uint64_t writing_sides, bool everywhere) {
    for (const uint32_t index : readers_[node]) {
      const Step& reader = kernel_.steps[index];
      if (sides_[reader.block] == writing_sides || seen_by(reader, node) == kIrregular) continue;
      if (everywhere) return raise(node, kIrregular);
      merged_[index].push_back(node);
      pending_.insert(index);
    }
  }

  const KernelSteps& kernel_;
  std::span<const Reach> reaches_;
  Graph successors_;
  std::vector<uint32_t> meeting_points_;
  LoopNest loops_;
  Graph readers_;
  Graph writers_;
  std::vector<bool> diverges_;
  std::vector<uint64_t> sides_;
  std::vector<AccessPattern> patterns_;  // For each node.
  Graph merged_;                         // For each step, the nodes that are irregular to it alone.
  std::set<uint32_t> pending_;
};

}  // namespace

std::vector<AccessPattern> find_patterns(const KernelSteps& kernel, const FlowGraph& graph,
                                         std::span<const Reach> reaches) {
  return PatternFinder(kernel, graph, reaches).run();
}

}  // namespace warpwise::passes::analysis
