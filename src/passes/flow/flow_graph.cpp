#include "passes/flow/flow_graph.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "base/error.h"

namespace warpwise::passes {
namespace {

bool declares(const ptx::Variable& variable, std::string_view name) {
  if (!variable.range) return variable.name == name;
  return name.size() > variable.name.size() && name.starts_with(variable.name) &&
         name.find_first_not_of("0123456789", variable.name.size()) == std::string_view::npos;
}

std::optional<ptx::Loc> first_line_of(const FlowBlock& block) {
  for (const ptx::Statement& statement : block.code) {
    const auto* loc = std::get_if<ptx::Loc>(&statement);
    if (loc != nullptr && loc->location.line != 0) return *loc;
  }
  return block.loc;
}

}  // namespace

Graph FlowGraph::successors() const {
  Graph graph(blocks.size());
  for (uint32_t index = 0; index < size(); ++index) {
    graph[index] = blocks[index].targets;
    if (blocks[index].next != kNoNode) graph[index].push_back(blocks[index].next);
  }
  return graph;
}

uint32_t FlowGraph::add_block(uint32_t like, uint32_t next) {
  blocks.push_back(
      {.next = next, .loc = first_line_of(blocks[like]), .position = blocks[like].position});
  return order.emplace_back(size() - 1);
}

uint32_t FlowGraph::add_steering(uint32_t like, uint32_t next) {
  const uint32_t block = add_block(like, next);
  blocks[block].steering = true;
  return block;
}

uint32_t FlowGraph::split(uint32_t block, size_t index) {
  const uint32_t added = size();
  FlowBlock& tail = blocks.emplace_back();
  FlowBlock& head = blocks[block];
  const auto middle = head.code.begin() + static_cast<std::ptrdiff_t>(index);
  tail = {.code = {std::make_move_iterator(middle), std::make_move_iterator(head.code.end())},
          .branch = std::exchange(head.branch, {}),
          .targets = std::exchange(head.targets, {}),
          .next = std::exchange(head.next, added),
          .loc = head.loc,
          .position = head.position,
          .steering = head.steering};
  head.code.erase(middle, head.code.end());
  for (const ptx::Statement& statement : head.code) {
    if (const auto* loc = std::get_if<ptx::Loc>(&statement)) tail.loc = *loc;
  }
  order.insert(std::ranges::find(order, block) + 1, added);
  return added;
}

uint32_t FlowGraph::isolate(uint32_t block, size_t index) {
  split(block, index + 1);
  return split(block, index);
}

uint32_t FlowGraph::absorb(FlowGraph other) {
  const uint32_t first = size();
  for (FlowBlock& block : other.blocks) {
    block.retarget([&](uint32_t target) { return first + target; });
    blocks.push_back(std::move(block));
  }
  for (const uint32_t block : other.order) order.push_back(first + block);
  std::ranges::move(other.declarations, std::back_inserter(declarations));
  return first;
}

ptx::Instruction& FlowGraph::emit(uint32_t block, std::string mnemonic,
                                  std::vector<ptx::Operand> operands) {
  return std::get<ptx::Instruction>(
      blocks[block].code.emplace_back(ptx::Instruction{.mnemonic = std::move(mnemonic),
                                                       .operands = std::move(operands),
                                                       .position = blocks[block].position}));
}

void FlowGraph::branch(uint32_t block, const ptx::Operand& guard, uint32_t target) {
  blocks[block].branch = {.mnemonic = "bra", .guard = guard, .position = blocks[block].position};
  blocks[block].targets = {target};
}

void FlowGraph::redirect(std::span<const uint32_t> sources, uint32_t old_target, uint32_t target) {
  for (const uint32_t source : sources) {
    blocks[source].retarget([&](uint32_t to) { return to == old_target ? target : to; });
  }
}

uint32_t FlowGraph::add_dispatch(const ptx::Operand& selector, const std::vector<Case>& cases) {
  const uint32_t first = add_steering(cases.back().block, cases.back().block);
  uint32_t test = first;
  for (const Case& each : cases | std::views::take(cases.size() - 1)) {
    const ptx::Operand matches = new_register(ptx::Type::kPred, "case");
    const uint32_t rest = split(test, 0);
    emit(test, "setp.eq.s32", {matches, selector, integer(each.value)});
    branch(test, matches, each.block);
    test = rest;
  }
  return first;
}

std::string FlowGraph::new_name(std::string_view stem) {
  return text("{}{}_{}", prefix_, names_made_++, stem);
}

ptx::Operand FlowGraph::new_register(ptx::Type type, std::string_view stem) {
  const ptx::Variable variable{.name = new_name(stem), .type = type};
  declarations.emplace_back(variable);
  return named(variable.name);
}

const ptx::Variable* FlowGraph::find_variable(std::string_view name) const {
  name = name.substr(0, name.find('.'));
  for (const ptx::Statement& statement : declarations) {
    const auto* variable = std::get_if<ptx::Variable>(&statement);
    if (variable != nullptr && declares(*variable, name)) return variable;
  }
  for (const std::vector<ptx::Variable>* formals : {&parameters, &results}) {
    const auto formal = std::ranges::find(*formals, name, &ptx::Variable::name);
    if (formal != formals->end()) return &*formal;
  }
  return nullptr;
}

ptx::Operand named(std::string name) {
  return {.kind = ptx::Operand::Kind::kName, .name = std::move(name)};
}

ptx::Operand integer(int64_t value) {
  return {.kind = ptx::Operand::Kind::kInteger, .value = static_cast<uint64_t>(value)};
}

ptx::Operand negation_of(ptx::Operand predicate) {
  predicate.negated = !predicate.negated;
  return predicate;
}

}  // namespace warpwise::passes
