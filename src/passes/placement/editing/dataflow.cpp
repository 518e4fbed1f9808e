#include "passes/placement/editing/dataflow.h"

#include <unordered_set>
#include <utility>

#include "passes/placement/analysis/steps.h"

namespace warpwise::passes::editing {
namespace {

constexpr std::string_view kCarry = "the carry";

bool computes_addresses(const ptx::Instruction& instruction) {
  return instruction.is_any_of({"add", "cvt", "cvta", "mad", "mov", "mul", "selp", "shl", "sub"});
}

}  // namespace

void add_names(const Operand& operand, Names& names) {
  const std::string_view name = operand.name;
  if (!name.empty()) names.push_back(name.substr(0, name.find('.')));
  for (const Operand& element : operand.elements) add_names(element, names);
}

Names guard_names(const ptx::Instruction& instruction) {
  Names names;
  if (instruction.guard) add_names(*instruction.guard, names);
  return names;
}

Dataflow::Dataflow(const FlowGraph& graph) {
  for (const FlowBlock& block : graph.blocks) {
    first_.push_back(size());
    for (const ptx::Statement& statement : block.code) {
      steps.emplace_back();
      if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) add(*instruction);
    }
    if (!block.branch) continue;
    if (block.branch->guard) add_names(*block.branch->guard, read_by_branches_);
    if (block.branch->opcode() == "brx") add_names(block.branch->operands[0], read_by_branches_);
  }
}

void Dataflow::add(const ptx::Instruction& instruction) {
  Step& step = steps.back();
  step.instruction = &instruction;
  step.reads = guard_names(instruction);
  Names written;
  for (const Operand& operand : instruction.operands) {
    const bool is_result =
        &operand == instruction.operands.data() && analysis::writes_first_operand(instruction);
    if (is_result) add_names(operand, written);
    // wgmma adds to its result.
    if (!is_result || instruction.opcode() == "wgmma") add_names(operand, step.reads);
  }
  if (instruction.has("cc")) written.push_back(kCarry);
  if (instruction.is_any_of({"addc", "subc", "madc"})) step.reads.push_back(kCarry);
  for (const std::string_view name : written) add_write(size() - 1, name);
}

std::span<const uint32_t> Dataflow::writers_of(std::string_view name) const {
  const auto found = writers_.find(name.substr(0, name.find('.')));
  return found == writers_.end() ? std::span<const uint32_t>() : found->second;
}

void Dataflow::add_write(uint32_t step, std::string_view name) {
  steps[step].writes.push_back(name);
  std::vector<uint32_t>& writers = writers_[name];
  if (writers.empty() || writers.back() != step) writers.push_back(step);
}

std::vector<bool> Dataflow::slice(Names wanted) const {
  wanted.insert(wanted.end(), read_by_branches_.begin(), read_by_branches_.end());
  std::vector<bool> needed(size());
  std::unordered_set<std::string_view> seen;
  while (!wanted.empty()) {
    const std::string_view name = wanted.back();
    wanted.pop_back();
    if (!seen.insert(name).second) continue;
    for (const uint32_t writer : writers_of(name)) {
      needed[writer] = true;
      wanted.insert(wanted.end(), steps[writer].reads.begin(), steps[writer].reads.end());
    }
  }
  return needed;
}

void remove_unused_arithmetic(FlowGraph& graph) {
  const Dataflow flow(graph);
  std::vector<bool> stays;
  Names wanted;
  for (const Dataflow::Step& step : flow.steps) {
    stays.push_back(step.instruction == nullptr || !computes_addresses(*step.instruction));
    if (stays.back()) wanted.insert(wanted.end(), step.reads.begin(), step.reads.end());
  }
  const std::vector<bool> needed = flow.slice(std::move(wanted));
  uint32_t step = 0;
  for (FlowBlock& block : graph.blocks) {
    for (ptx::Statement& statement : std::exchange(block.code, {})) {
      if (stays[step] || needed[step]) block.code.push_back(std::move(statement));
      ++step;
    }
  }
}

}  // namespace warpwise::passes::editing
