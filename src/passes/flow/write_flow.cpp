// From basic blocks back to a function's text.

#include <utility>

#include "base/error.h"
#include "passes/flow/flow_graph.h"
#include "ptx/marker.h"

namespace warpwise::passes {

class FlowGraph::Writer {
 public:
  explicit Writer(const FlowGraph& graph)
      : graph_(graph), follower_(graph.size(), kNoNode), is_target_(graph.size()) {
    for (size_t place = 1; place < graph.order.size(); ++place) {
      follower_[graph.order[place - 1]] = graph.order[place];
    }
    for (uint32_t index = 0; index < graph.size(); ++index) {
      for (const uint32_t target : graph.blocks[index].targets) is_target_[target] = true;
      if (jumps_on(index)) is_target_[graph.blocks[index].next] = true;
    }
  }

  std::vector<ptx::Statement> write() && {
    body_ = graph_.declarations;
    for (const uint32_t index : graph_.order) write_block(index);
    body_.insert(body_.end(), graph_.trailer_.begin(), graph_.trailer_.end());
    return std::move(body_);
  }

 private:
  bool jumps_on(uint32_t index) const {
    const uint32_t next = graph_.blocks[index].next;
    return next != kNoNode && next != follower_[index];
  }

  std::string label_of(uint32_t index) const {
    const std::string& label = graph_.blocks[index].label;
    return label.empty() ? text("{}block{}", graph_.prefix_, index) : label;
  }

  void write_block(uint32_t index) {
    const FlowBlock& block = graph_.blocks[index];
    if (is_target_[index] || !block.label.empty()) {
      body_.emplace_back(ptx::Label{label_of(index), block.position});
    }
    if (block.loc && block.loc->location != location_) write_statement(*block.loc);
    const bool steers = block.steering && (!block.code.empty() || block.branch || jumps_on(index));
    if (steers) open_marker(ptx::declaration_of({.kind = ptx::Marker::Kind::kSteering}));
    for (const ptx::Statement& statement : block.code) write_statement(statement);
    if (block.branch) write_branch(*block.branch, index);
    if (jumps_on(index)) {
      body_.emplace_back(ptx::Instruction{.mnemonic = "bra.uni",
                                          .operands = {named(label_of(block.next))},
                                          .position = block.position});
    }
    if (steers) body_.emplace_back(ptx::CloseScope{});
  }

  void open_marker(const ptx::Statement& marker) {
    body_.emplace_back(ptx::OpenScope{});
    body_.push_back(marker);
  }

  void write_statement(const ptx::Statement& statement) {
    if (const auto* loc = std::get_if<ptx::Loc>(&statement)) location_ = loc->location;
    if (ptx::marker_in(statement)) {
      open_marker(statement);
      body_.emplace_back(ptx::CloseScope{});
    } else {
      body_.push_back(statement);
    }
  }

  void write_branch(ptx::Instruction branch, uint32_t index) {
    const std::vector<uint32_t>& targets = graph_.blocks[index].targets;
    if (branch.opcode() == "bra") {
      branch.operands = {named(label_of(targets[0]))};
    } else {
      ptx::TargetList list{.name = text("{}cases{}", graph_.prefix_, index)};
      for (const uint32_t target : targets) list.targets.push_back(label_of(target));
      branch.operands.back() = named(list.name);
      body_.emplace_back(std::move(list));
    }
    body_.emplace_back(std::move(branch));
  }

  const FlowGraph& graph_;
  std::vector<uint32_t> follower_;  // The next block in the text.
  std::vector<bool> is_target_;
  std::vector<ptx::Statement> body_;
  ptx::SourceLocation location_;
};

std::vector<ptx::Statement> FlowGraph::to_body() const { return Writer(*this).write(); }

}  // namespace warpwise::passes
