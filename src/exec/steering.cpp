#include "exec/steering.h"

#include <algorithm>
#include <iterator>
#include <span>

namespace warpwise::exec {
namespace {

using lower::Op;
using lower::OpKind;
using Registers = std::vector<alu::Operand>;

bool is_constant(alu::Operand operand) { return (operand & alu::kConstantBit) != 0; }

void include(Registers& all, const Registers& more) {
  Registers both;
  std::ranges::set_union(all, more, std::back_inserter(both));
  all = std::move(both);
}

/// The guard of operations that have none in PTX.
alu::Operand true_guard(const lower::Program& program) {
  const auto found = std::ranges::find_if(program.constants, [](const auto& placed) {
    return placed.constant.register_class == alu::RegisterClass::kPredicate &&
           placed.constant.value != 0;
  });
  return found == program.constants.end() ? ~alu::Operand{0} : found->offset | alu::kConstantBit;
}

/// A backward data-flow analysis. Any return may lead to any of the surveyed calls.
class Analysis {
 public:
  Analysis(const lower::Program& program, const std::vector<bool>& surveyed)
      : program_(program), true_guard_(true_guard(program)) {
    // One more, for what follows the last operation.
    result.registers.resize(program.ops.size() + 1);
    for (bool grew = true; grew;) {
      grew = false;
      for (size_t index = program.ops.size(); index-- > 0;) {
        if (!surveyed[index]) continue;
        const size_t known = result.registers[index].size() + after_calls_.size();
        include(result.registers[index], needed_before(program.ops[index], needed_after(index)));
        grew |= result.registers[index].size() + after_calls_.size() != known;
      }
    }
  }

  Steering result;

 private:
  bool always_runs(const Op& op) const { return op.guard == true_guard_ && op.guard_flip == 0; }

  Registers needed_after(size_t index) {
    const Op& op = program_.ops[index];
    const bool leaves =
        op.kind == OpKind::kBranch || op.kind == OpKind::kLoopBack || op.kind == OpKind::kReturn;
    Registers needed = leaves && always_runs(op) ? Registers() : result.registers[index + 1];
    if (op.kind == OpKind::kCall || op.kind == OpKind::kCallAddress) include(after_calls_, needed);
    switch (op.kind) {
      case OpKind::kBranch:
      case OpKind::kLoopBack:
      case OpKind::kCall: include(needed, result.registers[op.target]); break;
      case OpKind::kSwitch:
      case OpKind::kCallAddress:
        for (const lower::Target& target : program_.target_tables[op.target]) {
          include(needed, result.registers[target.op]);
        }
        break;
      case OpKind::kReturn: include(needed, after_calls_); break;
      default: break;
    }
    return needed;
  }

  Registers needed_before(const Op& op, Registers needed) {
    const auto is_result = [&](alu::Operand operand) {
      return std::ranges::count(std::span(op.operands).first(op.results), operand) > 0;
    };
    const bool only_computes = op.kind == OpKind::kAlu || op.kind == OpKind::kSpecial;
    // How long a warp sleeps steers nothing.
    if (op.kind == OpKind::kSleep || (only_computes && std::ranges::none_of(needed, is_result))) {
      return needed;
    }
    result.reads_clock |= op.kind == OpKind::kSpecial && op.polls();
    if (always_runs(op)) std::erase_if(needed, is_result);
    if (!is_constant(op.guard)) include(needed, {op.guard});
    for (unsigned source = 0; source < op.sources; ++source) {
      if (!is_constant(op.source(source))) include(needed, {op.source(source)});
    }
    return needed;
  }

  const lower::Program& program_;
  alu::Operand true_guard_;
  Registers after_calls_;
};

}  // namespace

Steering find_steering(const lower::Program& program, const std::vector<bool>& surveyed) {
  return Analysis(program, surveyed).result;
}

}  // namespace warpwise::exec
