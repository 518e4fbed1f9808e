// From a function's text to its basic blocks.

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "base/error.h"
#include "passes/flow/flatten.h"
#include "passes/flow/flow_graph.h"
#include "ptx/marker.h"

namespace warpwise::passes {

class FlowGraph::Reader {
 public:
  Reader(FlowGraph& graph, const ptx::Function& function) : graph_(graph), function_(function) {}

  void read(std::vector<FlatFunction::Step> steps) {
    for (const FlatFunction::Step& step : steps) note_jumps(step.statement);
    begin_block();
    for (FlatFunction::Step& step : steps) {
      steering_ = step.steering;
      std::visit([&](auto& statement) { add(std::move(statement)); }, step.statement);
    }
    if (falls_through_) {
      add(ptx::Instruction{.mnemonic = function_.directive("noreturn") != nullptr ? "exit" : "ret",
                           .position = last().position});
    }
    graph_.trailer_ = std::move(pending_);
    link_blocks();
  }

 private:
  struct Jump {
    uint32_t block;
    ptx::Instruction instruction;
  };

  FlowBlock& last() { return graph_.blocks.back(); }

  void note_jumps(const ptx::Statement& statement) {
    if (const auto* list = std::get_if<ptx::TargetList>(&statement); list && !list->calls) {
      lists_[list->name] = list->targets;
      for (const std::string& target : list->targets) labels_[target] = kNoNode;
    }
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    if (instruction != nullptr && instruction->opcode() == "bra" &&
        !instruction->operands.empty()) {
      labels_[instruction->operands[0].name] = kNoNode;
    }
  }

  void begin_block() {
    if (falls_through_) last().next = graph_.size();
    graph_.order.push_back(graph_.size());
    graph_.blocks.push_back({.loc = loc_, .position = function_.position, .steering = steering_});
    is_open_ = falls_through_ = true;
    is_empty_ = true;
  }

  /// Lines and idle labels wait for the next instruction, so that they never make a block.
  void prepare_for_code() {
    if (!is_open_ || (!is_empty_ && last().steering != steering_)) begin_block();
    last().steering = steering_;
    is_empty_ = false;
    for (ptx::Statement& statement : std::exchange(pending_, {})) {
      if (const auto* loc = std::get_if<ptx::Loc>(&statement)) loc_ = *loc;
      last().code.push_back(std::move(statement));
    }
  }

  void add(ptx::Instruction instruction) {
    prepare_for_code();
    last().position = instruction.position;
    const std::string_view opcode = instruction.opcode();
    const bool stops = opcode == "ret" || opcode == "exit";
    const bool jumps = opcode == "bra" || opcode == "brx" || (stops && instruction.guard);
    is_open_ = !stops && !jumps;
    falls_through_ = is_open_ || instruction.guard;
    if (jumps) {
      jumps_.push_back({graph_.size() - 1, std::move(instruction)});
    } else {
      last().code.emplace_back(std::move(instruction));
    }
  }

  void add(ptx::Label label) {
    const auto known = labels_.find(label.name);
    if (known == labels_.end()) {
      pending_.emplace_back(std::move(label));
      return;
    }
    begin_block();
    known->second = graph_.size() - 1;
    last().label = std::move(label.name);
    last().position = label.position;
  }

  void add(ptx::Variable variable) {
    const bool marks = ptx::marker_in(variable).has_value();
    if (marks) prepare_for_code();
    (marks ? last().code : graph_.declarations).emplace_back(std::move(variable));
  }

  void add(ptx::TargetList list) {
    if (list.calls) graph_.declarations.emplace_back(std::move(list));
  }
  void add(ptx::CallPrototype prototype) { graph_.declarations.emplace_back(std::move(prototype)); }
  void add(ptx::Statement other) { pending_.push_back(std::move(other)); }

  uint32_t block_at(const std::string& label, const ptx::Instruction& jump) const {
    const auto known = labels_.find(label);
    if (known == labels_.end() || known->second == kNoNode) {
      fail("PTX line {}: '{}' in {} has no label to go to", jump.position.line, jump.mnemonic,
           function_.name);
    }
    return known->second;
  }

  std::vector<uint32_t> targets_of(const ptx::Instruction& jump) const {
    const std::string name = jump.operands.empty() ? "" : jump.operands.back().name;
    const auto list = lists_.find(name);
    if (jump.opcode() == "bra" || list == lists_.end() || list->second.empty()) {
      return {block_at(jump.opcode() == "bra" ? name : "", jump)};
    }
    std::vector<uint32_t> targets;
    for (const std::string& label : list->second) targets.push_back(block_at(label, jump));
    return targets;
  }

  void link_blocks() {
    for (Jump& jump : jumps_) {
      ptx::Instruction& instruction = jump.instruction;
      if (instruction.opcode() == "ret" || instruction.opcode() == "exit") {
        const uint32_t stop = graph_.add_block(jump.block);
        graph_.emit(stop, std::string(instruction.opcode()), {});
        graph_.branch(jump.block, instruction.guard.value_or(ptx::Operand{}), stop);
      } else if (instruction.opcode() == "bra" && !instruction.guard) {
        graph_.blocks[jump.block].next = targets_of(instruction)[0];
      } else {
        graph_.blocks[jump.block].targets = targets_of(instruction);
        graph_.blocks[jump.block].branch = std::move(instruction);
      }
    }
  }

  FlowGraph& graph_;
  const ptx::Function& function_;
  std::map<std::string, uint32_t> labels_;  // Those that something jumps to.
  std::map<std::string, std::vector<std::string>> lists_;
  std::vector<Jump> jumps_;
  std::vector<ptx::Statement> pending_;
  std::optional<ptx::Loc> loc_;
  bool steering_ = false;
  // Of the last block.
  bool is_open_ = false;
  bool is_empty_ = true;
  bool falls_through_ = false;
};

FlowGraph::FlowGraph(const ptx::Function& function, std::string_view prefix)
    : prefix_(prefix.empty() ? unused_name_prefix(function) : prefix) {
  FlatFunction flat = flatten(function, prefix_, !prefix.empty());
  parameters = std::move(flat.parameters);
  results = std::move(flat.results);
  Reader(*this, function).read(std::move(flat.steps));
}

}  // namespace warpwise::passes
