#include "passes/flow/trip_count.h"

#include <algorithm>

namespace warpwise::passes {
namespace {

/// The last instruction in `blocks` with this opcode that writes `name`, and ends with a number.
const ptx::Instruction* with_number(const FlowGraph& graph, const BlockList& blocks,
                                    std::string_view opcode, const std::string& name) {
  const ptx::Instruction* found = nullptr;
  for (const uint32_t block : blocks) {
    for (const ptx::Statement& statement : graph.blocks[block].code) {
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction != nullptr && instruction->opcode() == opcode &&
          instruction->operands.size() >= 2 && instruction->operands[0].name == name &&
          instruction->operands.back().kind == ptx::Operand::Kind::kInteger) {
        found = instruction;
      }
    }
  }
  return found;
}

double number_in(const ptx::Instruction& instruction) {
  return static_cast<int32_t>(instruction.operands.back().value);
}

}  // namespace

std::optional<uint64_t> constant_trips(const FlowGraph& graph, const Loop& loop) {
  const Graph successors = graph.successors();
  for (const uint32_t block : loop.blocks) {
    const std::optional<ptx::Instruction>& branch = graph.blocks[block].branch;
    if (!branch || !branch->guard || std::ranges::count(successors[block], loop.header()) == 0) {
      continue;
    }
    const ptx::Instruction* test = with_number(graph, loop.blocks, "setp", branch->guard->name);
    if (test == nullptr) continue;
    const std::string& counter = test->operands[1].name;
    const ptx::Instruction* step = with_number(graph, loop.blocks, "add", counter);
    const ptx::Instruction* start = with_number(graph, graph.order, "mov", counter);
    if (step == nullptr || start == nullptr || number_in(*step) == 0) continue;
    const double trips = (number_in(*test) - number_in(*start)) / number_in(*step);
    if (trips >= 1) return static_cast<uint64_t>(trips);
  }
  return std::nullopt;
}

}  // namespace warpwise::passes
