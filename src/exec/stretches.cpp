#include "exec/stretches.h"

#include <utility>

#include "exec/collectives.h"
#include "exec/special_registers.h"

namespace warpwise::exec {
namespace {

using lower::Op;
using lower::OpKind;

/// Declines if it would have to wait for other lanes.
const alu::Step* step_collectively(const alu::Step* step, const alu::Step* end,
                                   const alu::Registers& registers, LaneMask active,
                                   LaneMask lanes) {
  const Walker& walker = Walker::of(registers);
  const Op& op = *static_cast<const Op*>(step->subject);
  if (!try_collective(op, lanes, walker.warp, walker.context.grid)) return step;
  return alu::next_step(step, end, registers, active);
}

/// Whether the guard is the literal that lets every lane pass.
bool always_runs(const Op& op, const lower::Program& program) {
  if ((op.guard & alu::kConstantBit) == 0 || op.guard_flip != 0) return false;
  const auto placed = std::ranges::lower_bound(program.constants, op.guard & ~alu::kConstantBit, {},
                                               &lower::PlacedConstant::offset);
  return placed != program.constants.end() &&
         placed->constant.source == lower::Constant::Source::kLiteral &&
         static_cast<LaneMask>(placed->constant.value) == kAllLanes;
}

}  // namespace

Stretches::Stretches(Context& context, bool only_arithmetic)
    : context_(context),
      only_arithmetic_(only_arithmetic),
      steps_(context.grid.program.ops.size()),
      places_(steps_.size() + 1) {}

uint32_t Stretches::run_in_parts(const Walker& walker, uint32_t first, uint32_t end) const {
  for (uint32_t part_end = first; first == part_end && first < end;) {
    part_end = std::min(end, first + kMostSteps);
    first = run_steps(walker, first, part_end);
  }
  return first;
}

void Stretches::prepare(uint32_t first) {
  const size_t limit = steps_.size();
  uint32_t pc = first;
  while (pc < limit && places_[pc].end == kUnprepared && make_step(pc)) ++pc;
  const uint32_t end = pc < limit && places_[pc].end != kUnprepared ? places_[pc].end : pc;
  places_[first].end = end;
  for (uint32_t each = first; each < pc; ++each) places_[each].end = end;
}

bool Stretches::make_step(uint32_t pc) {
  const lower::Program& program = context_.grid.program;
  const Op& op = program.ops[pc];
  alu::Step& step = steps_[pc];
  if (op.kind != OpKind::kAlu && only_arithmetic_) return false;
  switch (op.kind) {
    case OpKind::kAlu:
      if (size_t{op.results} + op.sources > step.operands.size()) return false;
      step.run = alu::stepper_for(op.handler, op.mode, program.target);
      step.handler = op.handler;
      break;
    case OpKind::kSpecial:
      if (op.polls()) return false;
      step.run = special_stepper(op.mode_as<lower::Special>(), program.target);
      break;
    case OpKind::kLoad:
    case OpKind::kStore:
    case OpKind::kAtomic:
      if (op.access.strong || op.access.skips_l1) return false;
      step.subject = &context_.site(pc);
      step.run = context_.site(pc).stepper;
      if (step.run == nullptr) return false;
      break;
    case OpKind::kCollective:
      step.run = step_collectively;
      step.subject = const_cast<Op*>(&op);
      break;
    default: return false;
  }
  step.mode = op.mode;
  std::copy_n(op.operands.begin(), step.operands.size(), step.operands.begin());
  if (!always_runs(op, program)) {
    step.guarded = std::exchange(step.run, alu::step_if_guarded);
    step.guard = op.guard;
    step.guard_flip = op.guard_flip;
  }
  return true;
}

uint32_t Stretches::end_of_arithmetic(uint32_t first, uint32_t end) const {
  while (first < end && context_.grid.program.ops[first].kind == OpKind::kAlu) ++first;
  return first;
}

void Stretches::post_counts() {
  uint64_t warps = 0;
  uint64_t threads = 0;
  for (size_t pc = 0; pc < steps_.size(); ++pc) {
    warps += std::exchange(places_[pc].more_warps, 0);
    threads += std::exchange(places_[pc].more_threads, 0);
    if (warps == 0) continue;
    context_.counts[pc].warp_instructions += warps;
    context_.counts[pc].thread_instructions += threads;
  }
}

}  // namespace warpwise::exec
