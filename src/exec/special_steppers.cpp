// The special registers that every kernel reads, as steps of their own.
#include "alu/simd.h"
#include "exec/special_registers.h"
#include "exec/walker.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "exec/special_steppers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "exec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace warpwise::exec::HWY_NAMESPACE {
namespace {

using alu::Step;
using lower::Special;

const Step* step_reading_thread(const Step* step, const Step* end, const alu::Registers& registers,
                                LaneMask active, LaneMask lanes) {
  const Walker& walker = Walker::of(registers);
  const LaneWords& from = walker.context.grid.thread_index(walker.warp.index, step->mode);
  uint32_t* const to = registers.lanes<uint32_t>(step->operands[0]);
  WARPWISE_FOR_VECTORS(lane) { blend(hn::LoadU(kWords, &from[lane]), lanes, lane, kWords, to); }
  return alu::next_step(step, end, registers, active);
}

template <uint32_t Dim3::*kDimension>
const Step* step_reading_block(const Step* step, const Step* end, const alu::Registers& registers,
                               LaneMask active, LaneMask lanes) {
  const Words index = words(Walker::of(registers).warp.block->index.*kDimension);
  uint32_t* const to = registers.lanes<uint32_t>(step->operands[0]);
  WARPWISE_FOR_VECTORS(lane) { blend(index, lanes, lane, kWords, to); }
  return alu::next_step(step, end, registers, active);
}

const Step* step_reading_any(const Step* step, const Step* end, const alu::Registers& registers,
                             LaneMask active, LaneMask lanes) {
  const Walker& walker = Walker::of(registers);
  read_special(static_cast<Special>(step->mode), lanes, walker.warp, walker.context.grid,
               registers.lanes<uint32_t>(step->operands[0]));
  return alu::next_step(step, end, registers, active);
}

alu::Stepper find_special_stepper(Special special) {
  switch (special) {
    case Special::kThreadX:
    case Special::kThreadY:
    case Special::kThreadZ: return step_reading_thread;
    case Special::kBlockX: return step_reading_block<&Dim3::x>;
    case Special::kBlockY: return step_reading_block<&Dim3::y>;
    case Special::kBlockZ: return step_reading_block<&Dim3::z>;
    default: return step_reading_any;
  }
}

}  // namespace
}  // namespace warpwise::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpwise::exec {

alu::Stepper special_stepper(lower::Special special, alu::SimdTarget target) {
  return WARPWISE_FOR_TARGET(target, find_special_stepper)(special);
}

}  // namespace warpwise::exec
#endif
