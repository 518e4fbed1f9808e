#include "timing/op_timing.h"

#include <algorithm>
#include <span>

namespace warpwise::timing {
namespace {

using exec::Stall;
using lower::Op;
using lower::OpKind;
using spec::Pipe;

bool may_miss(const Op& op) {
  const bool accesses =
      op.kind == OpKind::kLoad || op.kind == OpKind::kStore || op.kind == OpKind::kAtomic;
  const ptx::Space space = op.access.space;
  return accesses && (space == ptx::Space::kGlobal || space == ptx::Space::kLocal ||
                      space == ptx::Space::kGeneric);
}

/// Clocks and the active mask are at hand. The other special registers come through a slower path.
bool is_slow_special(const Op& op) {
  return op.kind == OpKind::kSpecial && op.mode_as<lower::Special>() < lower::Special::kActiveLanes;
}

void list_slots(const Op& op, const lower::RegisterLayout& layout, OpTiming& timing) {
  const auto add = [&](alu::Operand operand) {
    if ((operand & alu::kConstantBit) != 0) return;
    const uint32_t slot = layout.slot_at(operand);
    const auto listed = std::span(timing.slots).first(timing.registers);
    if (std::ranges::count(listed, slot) == 0) timing.slots[timing.registers++] = slot;
  };
  for (unsigned result = 0; result < op.results; ++result) add(op.operands[result]);
  timing.results = timing.registers;
  for (unsigned source = 0; source < op.sources; ++source) add(op.source(source));
  add(op.guard);
}

OpTiming time_operation(const spec::Gpu& gpu, const Op& op) {
  OpTiming timing;
  const alu::Cost& cost = op.cost;
  if (cost.operations == 0) return timing;

  const spec::Gpu::Pipeline& pipeline = gpu.pipeline(cost.pipe);
  timing.pipe = static_cast<uint8_t>(cost.pipe);
  timing.port = may_miss(op) ? kMissPort : timing.pipe;
  timing.issue_cycles = cost.operations;
  timing.pipe_cycles = static_cast<uint16_t>(pipeline.interval * cost.pipe_uses);
  timing.latency = is_slow_special(op) ? gpu.sm.special_register_latency
                                       : std::max(pipeline.latency * cost.depth,
                                                  pipeline.latency + cost.operations - 1);
  if (cost.pipe == Pipe::kLsu) timing.port_stall = Stall::kMioThrottle;
  if (cost.pipe == Pipe::kLsu || cost.pipe == Pipe::kSfu || is_slow_special(op)) {
    timing.reader_stall = Stall::kShortScoreboard;
  }
  if (may_miss(op)) {
    timing.port_stall = Stall::kLgThrottle;
    timing.reader_stall = Stall::kLongScoreboard;
  }
  return timing;
}

}  // namespace

std::vector<OpTiming> time_operations(const spec::Gpu& gpu, const lower::Program& program) {
  std::vector<OpTiming> timings;
  timings.reserve(program.ops.size());
  for (const Op& op : program.ops) {
    list_slots(op, program.register_layout, timings.emplace_back(time_operation(gpu, op)));
  }
  return timings;
}

}  // namespace warpwise::timing
