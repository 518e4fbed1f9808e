#include "passes/placement/analysis/block_work.h"

#include <algorithm>

namespace warpwise::passes::analysis {
namespace {

BlockWork work_of_float(const ptx::Instruction& instruction, bool is_double) {
  if (instruction.has("approx") || instruction.has("full")) {
    return {.operations = instruction.has("full") ? 5U : 2U, .special = 1};
  }
  const std::string_view opcode = instruction.opcode();
  if (instruction.is_any_of({"div", "sqrt", "rcp"})) {
    if (!is_double) return {.operations = 10, .special = opcode == "div" ? 2U : 1U};
    if (opcode == "rcp") return {.operations = 11, .fp64 = 5, .special = 1};
    return {.operations = opcode == "div" ? 16U : 18U, .fp64 = 8, .special = 1};
  }
  if (instruction.is_any_of({"neg", "abs"})) return {};  // Modifiers of the reader's operand.
  if (opcode == "selp") return {.operations = is_double ? 2U : 1U};
  return {.operations = 1, .fp64 = is_double ? 1U : 0U};
}

BlockWork work_of_integer(const ptx::Instruction& instruction, ptx::Type type) {
  const bool is_wide = size_of(type) == 8;
  if (instruction.is_any_of({"div", "rem"})) {
    if (is_wide) return {.operations = is_signed(type) ? 85U : 68U, .special = 3};
    return {.operations = is_signed(type) ? 24U : 18U, .special = 3};
  }
  if (instruction.is_any_of({"popc", "clz", "bfind", "brev"})) {
    return {.operations = is_wide ? 3U : 1U, .special = is_wide ? 2U : 1U};
  }
  if (is_wide && instruction.is_any_of({"mul", "mad"})) return {.operations = 4};
  return {.operations = is_wide ? 2U : 1U};
}

BlockWork work_of_conversion(const Step& step) {
  const ptx::Instruction& cvt = *step.instruction;
  if (cvt.has("f64")) return {.operations = 1, .fp64 = 1};
  if (cvt.has("f32")) return {.operations = 1, .special = 1};
  return {.operations = size_of(step.type) == 8 ? 0U : 1U};
}

class WorkEstimator {
 public:
  explicit WorkEstimator(const KernelSteps& kernel)
      : kernel_(kernel),
        readers_(kernel.steps_by_node(&Step::reads)),
        writers_(kernel.steps_by_node(&Step::writes)) {}

  BlockWork of(const Step& step, const Reach& reach) const {
    const ptx::Instruction& instruction = *step.instruction;
    if (step.use) {
      if (reach.may_be_off_chip()) return {.operations = 1};
      return reach.others[kParameterRoot] ? BlockWork{} : BlockWork{.operations = 1, .shared = 1};
    }
    if (instruction.is_any_of({"mov", "cvta"}) || is_folded(step)) return {};
    if (instruction.opcode() == "shfl") return {.operations = 1, .shared = 1};
    if (instruction.opcode() == "cvt") return work_of_conversion(step);
    if (is_float(step.type)) return work_of_float(instruction, step.type == ptx::Type::kF64);
    if (absorbs_wide_product(step)) return {.operations = 1};
    return work_of_integer(instruction, step.type);
  }

 private:
  /// A literal offset goes into an address, and a scaling into the add that reads it.
  bool is_folded(const Step& step) const {
    if (step.writes.size() != 1 || is_float(step.type)) return false;
    const uint32_t result = step.writes[0];
    const auto all_readers = [&](auto test) {
      return std::ranges::all_of(readers_[result],
                                 [&](uint32_t reader) { return test(kernel_.steps[reader]); });
    };
    const ptx::Instruction& instruction = *step.instruction;
    if (instruction.opcode() == "add" && instruction.operands.back().name.empty()) {
      return all_readers([&](const Step& reader) { return reader.address == result; });
    }
    const bool scales =
        instruction.opcode() == "shl" || (instruction.opcode() == "mul" && size_of(step.type) < 8);
    return scales &&
           all_readers([](const Step& reader) { return reader.instruction->opcode() == "add"; });
  }

  bool absorbs_wide_product(const Step& step) const {
    return step.instruction->opcode() == "add" &&
           std::ranges::any_of(step.reads, [&](uint32_t node) {
             return writers_[node].size() == 1 &&
                    kernel_.steps[writers_[node][0]].instruction->has("wide");
           });
  }

  const KernelSteps& kernel_;
  Graph readers_;
  Graph writers_;
};

}  // namespace

std::vector<BlockWork> estimate_work(const KernelSteps& kernel, std::span<const Reach> reaches,
                                     uint32_t blocks) {
  const WorkEstimator estimator(kernel);
  std::vector<BlockWork> work(blocks);
  for (const Step& step : kernel.steps) {
    const BlockWork own = estimator.of(step, reaches[kernel.index_of(step)]);
    BlockWork& total = work[step.block];
    total.operations += own.operations;
    total.fp64 += own.fp64;
    total.special += own.special;
    total.shared += own.shared;
  }
  return work;
}

}  // namespace warpwise::passes::analysis
