#include "exec/steering.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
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

bool only_computes(const Op& op) { return op.kind == OpKind::kAlu || op.kind == OpKind::kSpecial; }

bool jumps(const Op& op) { return op.kind == OpKind::kBranch || op.kind == OpKind::kLoopBack; }

bool is_result(const Op& op, alu::Operand operand) {
  return std::ranges::count(std::span(op.operands).first(op.results), operand) > 0;
}

bool writes_any(const Op& op, const Registers& registers) {
  return std::ranges::any_of(registers, [&](alu::Operand each) { return is_result(op, each); });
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
        const std::optional<size_t> rejoin = end_of_detour(index, surveyed);
        include(result.registers[index],
                rejoin ? result.registers[*rejoin]
                       : needed_before(program.ops[index], needed_after(index)));
        grew |= result.registers[index].size() + after_calls_.size() != known;
      }
    }
  }

  Steering result;

 private:
  bool always_runs(const Op& op) const { return op.guard == true_guard_ && op.guard_flip == 0; }

  /// Where the ways from a branch meet, if none of them does anything that matters on the way. A
  /// back-off that reads the clock to choose how long to sleep is such a detour.
  std::optional<size_t> end_of_detour(size_t branch, const std::vector<bool>& surveyed) const {
    if (!jumps(program_.ops[branch])) return std::nullopt;
    // Places in a loop's next iteration come after all others.
    const size_t lap = program_.ops.size();
    std::vector<const Op*> passed;
    std::set<size_t> ahead = {branch};
    do {
      const size_t index = ahead.extract(ahead.begin()).value();
      if (index >= lap) return std::nullopt;
      const Op& op = *passed.emplace_back(&program_.ops[index]);
      if (!jumps(op) && op.kind != OpKind::kSleep && !only_computes(op)) return std::nullopt;
      if (jumps(op)) ahead.insert(op.target + (op.kind == OpKind::kLoopBack ? lap : 0));
      if (!jumps(op) || !always_runs(op)) ahead.insert(index + 1);
    } while (ahead.size() > 1);

    const size_t end = *ahead.begin() % lap;
    const auto matters = [&](const Op* op) { return writes_any(*op, result.registers[end]); };
    if (!surveyed[end] || std::ranges::any_of(passed, matters)) return std::nullopt;
    return end;
  }

  Registers needed_after(size_t index) {
    const Op& op = program_.ops[index];
    const bool leaves = jumps(op) || op.kind == OpKind::kReturn;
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
    // How long a warp sleeps steers nothing.
    if (op.kind == OpKind::kSleep || (only_computes(op) && !writes_any(op, needed))) {
      return needed;
    }
    result.reads_clock |= op.kind == OpKind::kSpecial && op.polls();
    if (always_runs(op))
      std::erase_if(needed, [&](alu::Operand each) { return is_result(op, each); });
    if (!is_constant(op.guard)) include(needed, {op.guard});
    for (unsigned source = 0; source < op.sources; ++source) {
      if (!is_constant(op.source(source))) include(needed, {op.source(source)});
    }
    if (!op.has_operand_list()) return needed;
    for (const alu::Operand source : program_.operand_lists[op.target].sources) {
      if (!is_constant(source)) include(needed, {source});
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
