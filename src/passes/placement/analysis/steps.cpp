#include "passes/placement/analysis/steps.h"

#include <unordered_map>

namespace warpwise::passes::analysis {
namespace {

constexpr std::string_view kCarryFlag = "carry flag";

/// Those that cannot be reached come last.
std::vector<uint32_t> blocks_in_running_order(const FlowGraph& graph) {
  std::vector<uint32_t> order;
  std::vector<bool> reached(graph.size());
  for (const std::vector<uint32_t>& component : strong_components(graph.successors())) {
    order.insert(order.end(), component.begin(), component.end());
    for (const uint32_t block : component) reached[block] = true;
  }
  for (uint32_t block = 0; block < graph.size(); ++block) {
    if (!reached[block]) order.push_back(block);
  }
  return order;
}

}  // namespace

bool writes_first_operand(const ptx::Instruction& instruction) {
  if (instruction.operands.empty()) return false;
  const ptx::Operand::Kind kind = instruction.operands[0].kind;
  if (instruction.opcode() == "call") return kind == ptx::Operand::Kind::kList;
  if (instruction.is_any_of({"bar", "barrier"})) return instruction.has("red");
  return kind != ptx::Operand::Kind::kAddress &&
         !instruction.is_any_of({"bra", "brx", "nanosleep", "stackrestore"});
}

KernelSteps::KernelSteps(const ptx::Module& module, const FlowGraph& graph)
    : extents_(graph.size()) {
  for (const ptx::Variable& formal : graph.parameters) names_.declare(formal);
  for (const ptx::Statement& declaration : graph.declarations) {
    if (const auto* variable = std::get_if<ptx::Variable>(&declaration)) names_.declare(*variable);
  }
  for (const uint32_t number : blocks_in_running_order(graph)) {
    const FlowBlock& block = graph.blocks[number];
    const size_t first = steps.size();
    for (uint32_t index = 0; index < block.code.size(); ++index) {
      if (const auto* instruction = std::get_if<ptx::Instruction>(&block.code[index])) {
        add(*instruction, number, index);
      }
    }
    if (block.branch) add(*block.branch, number, kNoNode);
    extents_[number] = {first, steps.size() - first};
  }
  describe_nodes(module, graph);
}

void KernelSteps::add(const ptx::Instruction& instruction, uint32_t block, uint32_t statement) {
  Step step{.instruction = &instruction,
            .block = block,
            .statement = statement,
            .type = type_of(instruction),
            .use = memory_use_of(instruction)};
  // A branch's last operand is a label.
  const size_t count =
      instruction.operands.size() - (step.is_branch() && !instruction.operands.empty() ? 1 : 0);
  const bool has_result = writes_first_operand(instruction);
  for (size_t index = 0; index < count; ++index) {
    collect(instruction.operands[index], index == 0 && has_result ? step.writes : step.reads);
  }
  if (instruction.has("cc")) step.writes.push_back(meet(kCarryFlag));
  if (instruction.is_any_of({"addc", "subc", "madc"})) step.reads.push_back(meet(kCarryFlag));
  if (instruction.guard) step.guard = step.reads.emplace_back(meet(instruction.guard->name));
  if (step.use && !instruction.operands[step.use->operand].name.empty()) {
    step.address = meet(instruction.operands[step.use->operand].name);
  }
  steps.push_back(std::move(step));
}

void KernelSteps::collect(const ptx::Operand& operand, std::vector<uint32_t>& found) {
  if (!operand.name.empty()) found.push_back(meet(operand.name));
  for (const ptx::Operand& element : operand.elements) collect(element, found);
}

uint32_t KernelSteps::meet(std::string_view name) {
  const uint32_t node = node_named(name);
  if (node >= nodes.size()) nodes.resize(node + 1);
  nodes[node].name = name.substr(0, name.find('.'));
  return node;
}

void KernelSteps::describe_nodes(const ptx::Module& module, const FlowGraph& graph) {
  std::unordered_map<std::string_view, const ptx::Variable*> own;
  for (const ptx::Variable& formal : graph.parameters) own[formal.name] = &formal;
  for (const ptx::Statement& declaration : graph.declarations) {
    const auto* variable = std::get_if<ptx::Variable>(&declaration);
    if (variable != nullptr && variable->space != ptx::Space::kReg) own[variable->name] = variable;
  }
  for (size_t index = 0; index < nodes.size(); ++index) {
    Node& node = nodes[index];
    if (!names_.is_local(index)) {
      node.variable = module.find_variable(node.name);
      node.is_special = node.variable == nullptr && node.name != kCarryFlag;
    } else if (const auto found = own.find(node.name); found != own.end()) {
      node.variable = found->second;
    }
  }
}

uint32_t KernelSteps::add_memory_node() {
  nodes.emplace_back();
  return static_cast<uint32_t>(nodes.size() - 1);
}

Graph KernelSteps::steps_by_node(std::vector<uint32_t> Step::*member) const {
  Graph found(nodes.size());
  for (const Step& step : steps) {
    for (const uint32_t node : step.*member) found[node].push_back(index_of(step));
  }
  return found;
}

}  // namespace warpwise::passes::analysis
