#include "passes/flow/calls.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "passes/flow/argument.h"
#include "ptx/call_graph.h"

namespace warpwise::passes {
namespace {

struct Frame {
  Frame(FlowGraph& graph, const ptx::Function& callee) {
    for (const ptx::Variable& formal : callee.parameters) parameters.emplace_back(graph, formal);
    for (const ptx::Variable& formal : callee.results) results.emplace_back(graph, formal);
  }

  std::vector<Argument> parameters;
  std::vector<Argument> results;
};

/// Where a call was. `before` fills the frame and has no successor, and `after` empties it.
struct Gap {
  uint32_t before;
  uint32_t after;
};

Gap take_out_call(FlowGraph& graph, uint32_t site, const Frame& frame) {
  const auto call = std::get<ptx::Instruction>(std::exchange(graph.blocks[site].code, {})[0]);
  const ptx::CallSite operands = ptx::CallSite::of(call).value_or(ptx::CallSite{});
  if (operands.arguments.size() != frame.parameters.size() ||
      operands.results.size() > frame.results.size()) {
    throw Refusal{"a call does not match its declaration"};
  }
  const uint32_t rest = graph.blocks[site].next;
  const uint32_t before = graph.split(site, 0);
  const uint32_t after = graph.split(before, 0);
  graph.blocks[before].next = kNoNode;
  if (call.guard) graph.branch(site, negation_of(*call.guard), rest);
  for (size_t index = 0; index < operands.arguments.size(); ++index) {
    frame.parameters[index].assign_from(operands.arguments[index], before);
  }
  for (size_t index = 0; index < operands.results.size(); ++index) {
    frame.results[index].assign_to(operands.results[index], after);
  }
  return {before, after};
}

/// Shared variables are one for all callers, and a stack is given back only by a return.
void check_can_be_copied(const ptx::Function& callee) {
  for (const ptx::Statement& statement : callee.body) {
    const auto* variable = std::get_if<ptx::Variable>(&statement);
    if (variable != nullptr && variable->space == ptx::Space::kShared) {
      throw Refusal{"it declares shared memory"};
    }
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    if (instruction != nullptr && instruction->opcode() == "alloca") {
      throw Refusal{"it uses alloca"};
    }
  }
}

void turn_returns_into_jumps(FlowGraph& graph, uint32_t first, uint32_t target) {
  for (uint32_t index = first; index < graph.size(); ++index) {
    FlowBlock& block = graph.blocks[index];
    const auto* last =
        block.code.empty() ? nullptr : std::get_if<ptx::Instruction>(&block.code.back());
    if (last == nullptr || last->opcode() != "ret") continue;
    block.code.pop_back();
    block.next = target;
  }
}

}  // namespace

const ptx::Function* callee_of(const ptx::Statement& statement, const ptx::Module& module) {
  const auto* instruction = std::get_if<ptx::Instruction>(&statement);
  if (instruction == nullptr || instruction->opcode() != "call") return nullptr;
  const std::optional<ptx::CallSite> site = ptx::CallSite::of(*instruction);
  return site && site->prototype.empty() ? module.find_function(site->callee) : nullptr;
}

bool is_system_call(std::string_view name) {
  return name == "vprintf" || name == "malloc" || name == "free" || name == "__assertfail" ||
         name == "__cuda_syscall_aligned_malloc";
}

void inline_call(FlowGraph& graph, uint32_t site, const ptx::Function& callee) {
  check_can_be_copied(callee);
  FlowGraph body(callee, graph.new_name(""));
  const std::vector<ptx::Variable> parameters = body.parameters;
  const std::vector<ptx::Variable> results = body.results;
  const uint32_t entry = graph.absorb(std::move(body));
  const uint32_t leave = graph.add_block(site);
  turn_returns_into_jumps(graph, entry, leave);

  const Frame frame(graph, callee);
  const Gap gap = take_out_call(graph, site, frame);
  graph.blocks[gap.before].next = entry;
  graph.blocks[leave].next = gap.after;
  for (size_t index = 0; index < parameters.size(); ++index) {
    graph.declarations.emplace_back(parameters[index]);
    frame.parameters[index].assign_to(named(parameters[index].name), gap.before);
  }
  for (size_t index = 0; index < results.size(); ++index) {
    graph.declarations.emplace_back(results[index]);
    frame.results[index].assign_from(named(results[index].name), leave);
  }
}

uint32_t merge_calls(FlowGraph& graph, std::span<const uint32_t> sites,
                     const ptx::Function& callee) {
  const Frame frame(graph, callee);
  const ptx::Operand caller = graph.new_register(ptx::Type::kB32, "caller");
  const uint32_t common = graph.add_block(sites[0]);
  std::vector<Case> returns;
  for (const uint32_t site : sites) {
    const Gap gap = take_out_call(graph, site, frame);
    returns.push_back({static_cast<int32_t>(returns.size()), gap.after});
    graph.emit(gap.before, "mov.s32", {caller, integer(returns.back().value)});
    graph.blocks[gap.before].next = common;
  }

  ptx::Operand arguments{.kind = ptx::Operand::Kind::kList};
  ptx::Operand results = arguments;
  for (const Argument& parameter : frame.parameters) {
    parameter.write_variable(arguments.elements.emplace_back(parameter.new_variable()), common);
  }
  for (const Argument& result : frame.results) results.elements.push_back(result.new_variable());
  std::vector<ptx::Operand> operands = {named(callee.name), arguments};
  if (!results.elements.empty()) operands.insert(operands.begin(), results);
  graph.emit(common, "call.uni", std::move(operands));
  for (size_t index = 0; index < frame.results.size(); ++index) {
    frame.results[index].read_variable(results.elements[index], common);
  }
  const uint32_t dispatch = graph.add_dispatch(caller, returns);
  graph.blocks[common].next = dispatch;
  return common;
}

}  // namespace warpwise::passes
