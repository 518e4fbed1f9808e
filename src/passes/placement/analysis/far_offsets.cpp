#include "passes/placement/analysis/far_offsets.h"

#include <algorithm>
#include <utility>

namespace warpwise::passes::analysis {
namespace {

/// How much of a value may come from memory.
enum class Loaded : uint8_t { kNothing, kNarrow, kWide };

/// Of the second source, if that is a number.
std::optional<uint64_t> immediate_of(const ptx::Instruction& instruction) {
  const std::vector<ptx::Operand>& operands = instruction.operands;
  if (operands.size() != 3 || operands[2].kind != ptx::Operand::Kind::kInteger) return {};
  return operands[2].value;
}

bool cuts_to_a_word(const Step& step) {
  const ptx::Instruction& instruction = *step.instruction;
  if (instruction.opcode() == "cvt") {
    const std::string& mnemonic = instruction.mnemonic;
    return !mnemonic.substr(0, mnemonic.rfind('.')).ends_with("64");
  }
  if (instruction.opcode() == "mov") return instruction.operands.front().elements.size() > 1;
  const std::optional<uint64_t> immediate = immediate_of(instruction);
  if (instruction.is_any_of({"and", "rem"})) return immediate && *immediate <= UINT32_MAX;
  return instruction.is_any_of({"popc", "clz", "bfind"});
}

/// Whether it can put a word into the upper half of its result.
bool joins_words(const Step& step, const std::vector<Loaded>& nodes) {
  const ptx::Instruction& instruction = *step.instruction;
  if (size_of(step.type) != 8) return false;
  if (instruction.opcode() == "mov") {
    const std::vector<ptx::Operand>& parts = instruction.operands.back().elements;
    if (parts.size() != 2) return !parts.empty();
    return !parts[1].name.empty() &&
           nodes[step.reads[parts[0].name.empty() ? 0 : 1]] != Loaded::kNothing;
  }
  if (instruction.opcode() == "shl") return immediate_of(instruction).value_or(0) >= 32;
  return instruction.opcode() == "bfi";
}

/// Calls and shuffles carry a pointer in halves. An index in it does not count in the upper one.
bool splits_off_a_plain_half(const Step& step, const std::vector<Loaded>& nodes) {
  const std::vector<ptx::Operand>& halves = step.instruction->operands.front().elements;
  return step.instruction->mnemonic == "mov.b64" && halves.size() == 2 && !halves[1].name.empty() &&
         !step.reads.empty() && nodes[step.reads.front()] != Loaded::kWide;
}

/// Whether it stays in the thread's local memory or the parameters, whose values are followed.
bool is_followed(const Origin& address) {
  return std::ranges::all_of(address.sums(), [](const Sum& sum) {
    return sum.is_from(kLocalRoot) || sum.is_from(kParameterRoot);
  });
}

Loaded result_of(const Step& step, const Origin& address, const std::vector<Loaded>& nodes) {
  if (step.instruction->is_any_of({"setp", "set", "testp", "isspacep"})) return Loaded::kNothing;
  Loaded most = Loaded::kNothing;
  for (const uint32_t node : step.reads) {
    // A call's parameter stands for the value that it holds.
    const bool is_place = node == step.address && step.use->space != ptx::Space::kParam;
    if (!is_place) most = std::max(most, nodes[node]);
  }
  if (step.use) {
    const bool is_store = step.use->plain && step.use->writes;
    if (is_store || step.use->space == ptx::Space::kParam) return most;
    if (most == Loaded::kNothing && is_followed(address)) return most;
    return size_of(step.type) >= 8 ? Loaded::kWide : Loaded::kNarrow;
  }
  if (most == Loaded::kNothing) return most;
  return joins_words(step, nodes) ? Loaded::kWide : cuts_to_a_word(step) ? Loaded::kNarrow : most;
}

}  // namespace

std::vector<bool> find_far_offsets(const KernelSteps& kernel, const Origins& origins) {
  std::vector<Loaded> nodes(kernel.nodes.size());
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Step& step : kernel.steps) {
      if (step.writes.empty()) continue;
      const Loaded result = result_of(step, origins.addresses[kernel.index_of(step)], nodes);
      for (const uint32_t node : step.writes) {
        if (node == step.writes.back() && splits_off_a_plain_half(step, nodes)) continue;
        grew |= nodes[node] < result;
        nodes[node] = std::max(nodes[node], result);
      }
    }
  }
  std::vector<bool> far;
  far.reserve(nodes.size());
  for (const Loaded each : nodes) far.push_back(each == Loaded::kWide);
  return far;
}

}  // namespace warpwise::passes::analysis
