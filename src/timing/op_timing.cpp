#include "timing/op_timing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>

#include "timing/tensor_rates.h"

namespace warpwise::timing {
namespace {

using exec::Stall;
using lower::Op;
using lower::OpKind;
using spec::Pipe;

bool may_miss(const Op& op) {
  const bool accesses = op.kind == OpKind::kLoad || op.kind == OpKind::kStore ||
                        op.kind == OpKind::kAtomic || op.kind == OpKind::kCopy ||
                        op.kind == OpKind::kTexture;
  const ptx::Space space = op.access.space;
  return accesses && (space == ptx::Space::kGlobal || space == ptx::Space::kLocal ||
                      space == ptx::Space::kGeneric);
}

/// Clocks and the active mask are at hand. The other special registers come through a slower path.
bool is_slow_special(const Op& op) {
  return op.kind == OpKind::kSpecial && op.mode_as<lower::Special>() < lower::Special::kActiveLanes;
}

void list_slots(const Op& op, const lower::RegisterLayout& layout, OpTiming& timing) {
  timing.slots.fill(layout.slot_count());
  const auto add = [&](alu::Operand operand) {
    if ((operand & alu::kConstantBit) != 0) return;
    const uint32_t slot = layout.slot_at(operand);
    const auto listed = std::span(timing.slots).first(timing.registers);
    if (std::ranges::count(listed, slot) == 0) timing.slots[timing.registers++] = slot;
  };
  for (unsigned result = 0; result < op.results; ++result) add(op.operands[result]);
  timing.results = timing.registers;
  timing.first_result = timing.results > 0 ? timing.slots[0] : layout.slot_count() + 1;
  for (unsigned source = 0; source < op.sources; ++source) add(op.source(source));
  add(op.guard);
}

OpTiming time_operation(const spec::Gpu& gpu, const Op& op) {
  OpTiming timing;
  const alu::Cost& cost = op.cost;
  if (cost.operations == 0) return timing;

  const spec::Gpu::Pipeline& pipeline = gpu.pipeline(cost.pipe);
  const bool borrows = cost.pipe == Pipe::kImad && gpu.sm.imad_shares_fp32;
  timing.pipe = static_cast<uint8_t>(borrows ? Pipe::kFp32 : cost.pipe);
  timing.port = may_miss(op) ? kMissPort : timing.pipe;
  timing.instructions = cost.operations;
  timing.issue_cycles = static_cast<uint16_t>(cost.operations * gpu.sm.issue_interval);
  timing.pipe_cycles = static_cast<uint16_t>(pipeline.interval * cost.pipe_uses);
  timing.latency = is_slow_special(op)
                       ? gpu.sm.special_register_latency
                       : std::max(pipeline.latency * cost.depth,
                                  pipeline.latency +
                                      (cost.operations - cost.ahead - 1U) * gpu.sm.issue_interval);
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

/// Its pipe counts as busy for the time at the peak rate. A wgmma waits in a queue of its own.
void time_product(const spec::Gpu& gpu, const lower::Product& product, OpTiming& timing) {
  timing.has_operand_list = true;
  timing.pipe_cycles = static_cast<uint16_t>(std::floor(peak_tensor_cycles(gpu, product)));
  if (product.by_warpgroup) timing.port = kNoPort;
}

/// A predicate takes longer to reach the issue logic, as a guard, than another operation's input.
/// The scoreboard keeps one time for it, so the next operation that reads it decides which.
void delay_guards(const spec::Gpu& gpu, const std::vector<Op>& ops,
                  std::vector<OpTiming>& timings) {
  std::map<alu::Operand, size_t> unread_results;
  for (size_t index = 0; index < ops.size(); ++index) {
    const Op& op = ops[index];
    const auto writer = unread_results.find(op.guard);
    if (writer != unread_results.end()) {
      uint32_t& latency = timings[writer->second].latency;
      latency = std::max(latency, gpu.sm.guard_latency);
    }
    for (unsigned source = 0; source < op.sources; ++source)
      unread_results.erase(op.source(source));
    for (unsigned result = 0; result < op.results; ++result)
      unread_results[op.operands[result]] = index;
  }
}

bool uses_cores(Pipe pipe) {
  return pipe == Pipe::kAlu || pipe == Pipe::kFp32 || pipe == Pipe::kImad || pipe == Pipe::kFp16;
}

/// The compiler marks pairs that issue together: independent neighbours, of which one is for the
/// cores and one for another unit. The first of a pair then takes no cycle.
void pair_operations(const std::vector<Op>& ops, std::vector<OpTiming>& timings) {
  for (size_t index = 0; index + 1 < ops.size(); ++index) {
    const alu::Cost& first = ops[index].cost;
    const alu::Cost& second = ops[index + 1].cost;
    if (first.operations != 1 || second.operations != 1 || first.pipe == Pipe::kControl) continue;
    if (uses_cores(first.pipe) == uses_cores(second.pipe)) continue;
    const auto written = std::span(timings[index].slots).first(timings[index].results);
    const auto used = std::span(timings[index + 1].slots).first(timings[index + 1].registers);
    if (std::ranges::find_first_of(written, used) != written.end()) continue;
    timings[index++].issue_cycles = 0;
  }
}

void place_code(const spec::Gpu& gpu, const std::vector<Op>& ops, uint32_t first_line,
                std::vector<OpTiming>& timings) {
  uint64_t bytes = 0;
  for (size_t index = 0; index < ops.size(); ++index) {
    timings[index].code_line = first_line + static_cast<uint32_t>(bytes / spec::kLineBytes);
    timings[index].address = static_cast<uint32_t>(bytes);
    bytes += uint64_t{ops[index].cost.operations} * gpu.instruction.bytes;
  }
  if (bytes > gpu.instruction.l0_bytes) return;
  for (OpTiming& timing : timings) timing.code_line = 0;
}

/// The guard of the operations that have none.
std::optional<alu::Operand> true_predicate(const lower::Program& program) {
  for (const auto& [constant, offset] : program.constants) {
    if (constant.register_class == alu::RegisterClass::kPredicate &&
        constant.source == lower::Constant::Source::kLiteral && constant.value != 0) {
      return offset | alu::kConstantBit;
    }
  }
  return std::nullopt;
}

uint64_t pieces_used(const lower::Program& program, const Op& op) {
  const uint32_t piece = register_piece_bytes(program);
  uint64_t pieces = 0;
  const auto add = [&](std::span<const alu::Operand> operands) {
    for (const alu::Operand first : operands) {
      if ((first & alu::kConstantBit) != 0) continue;
      const uint32_t last = first + program.register_layout.bytes_at(first) - 1;
      pieces |= (uint64_t{2} << last / piece) - (uint64_t{1} << first / piece);
    }
  };
  add(std::span(op.operands).first(op.results + op.sources));
  if (op.has_operand_list()) {
    add(program.operand_lists[op.target].results);
    add(program.operand_lists[op.target].sources);
  }
  return pieces;
}

/// Supposes that loops go round and other branches do not. Each round looks twice as far ahead.
void foresee_registers(const lower::Program& program, std::vector<OpTiming>& timings) {
  constexpr unsigned kRounds = 4;
  struct Stretch {
    uint64_t pieces;
    size_t next;
  };
  std::vector<Stretch> stretches;
  stretches.reserve(timings.size());
  for (const Op& op : program.ops) {
    const size_t following = std::min(stretches.size() + 1, timings.size() - 1);
    stretches.push_back(
        {pieces_used(program, op), op.kind == OpKind::kLoopBack ? op.target : following});
  }
  for (unsigned round = 0; round < kRounds; ++round) {
    for (Stretch& each : stretches) {
      each = {each.pieces | stretches[each.next].pieces, stretches[each.next].next};
    }
  }
  for (size_t index = 0; index < timings.size(); ++index) {
    timings[index].upcoming_pieces = stretches[index].pieces;
  }
}

}  // namespace

std::vector<OpTiming> time_operations(const spec::Gpu& gpu, const lower::Program& program,
                                      uint32_t first_code_line) {
  std::vector<OpTiming> timings;
  timings.reserve(program.ops.size());
  const std::optional<alu::Operand> always = true_predicate(program);
  for (const Op& op : program.ops) {
    list_slots(op, program.register_layout, timings.emplace_back(time_operation(gpu, op)));
    if (op.has_operand_list()) time_product(gpu, program.products[op.mode], timings.back());
    timings.back().can_lag = op.kind == OpKind::kAlu && op.guard == always && op.guard_flip == 0;
  }
  foresee_registers(program, timings);
  delay_guards(gpu, program.ops, timings);
  if (gpu.sm.dual_issue) pair_operations(program.ops, timings);
  place_code(gpu, program.ops, first_code_line, timings);
  return timings;
}

std::vector<OpTiming> with_reliefs(std::vector<OpTiming> timings,
                                   const std::vector<Relief>& reliefs) {
  for (size_t index = 0; index < reliefs.size(); ++index) {
    OpTiming& timing = timings[index];
    timing.relief = reliefs[index];
    if (timing.relief != Relief::kFree) continue;
    timing.port = kNoPort;
    timing.issue_cycles = timing.pipe_cycles = 0;
    timing.latency = 0;
  }
  return timings;
}

}  // namespace warpwise::timing
