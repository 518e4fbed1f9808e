#pragma once

// Threaded code. A warp runs a stretch of operations with one call: each jumps to the next.

#include <array>
#include <cstdint>

#include "alu/alu.h"

namespace warpwise::alu {

struct Step;

/// Performs `step` on `lanes`, which are some of the `active` ones, and then the steps after it.
/// Returns the first step that was not performed: `end`, unless one declines.
using Stepper = const Step* (*)(const Step* step, const Step* end, const Registers& registers,
                                LaneMask active, LaneMask lanes);

struct Step {
  Stepper run = nullptr;
  uint32_t mode = 0;
  std::array<Operand, 7> operands{};  // As for a Handler.
  union {
    Handler handler = nullptr;
    void* subject;  // Of a step that is not arithmetic.
  };

  // Only for `step_if_guarded`.
  Stepper guarded = nullptr;
  Operand guard = 0;
  LaneMask guard_flip = 0;
};

/// How every stepper ends. A build that does not make this a jump needs stack for each step.
[[gnu::always_inline]] inline const Step* next_step(const Step* step, const Step* end,
                                                    const Registers& registers, LaneMask active) {
  return ++step == end ? step : step->run(step, end, registers, active, active);
}

inline const Step* step_if_guarded(const Step* step, const Step* end, const Registers& registers,
                                   LaneMask active, LaneMask /*lanes*/) {
  const LaneMask lanes = active & (registers.predicate(step->guard) ^ step->guard_flip);
  if (lanes == 0) return next_step(step, end, registers, active);
  return step->guarded(step, end, registers, active, lanes);
}

/// The stepper that does what a handler bound for `target` does in this mode.
Stepper stepper_for(Handler handler, uint32_t mode, SimdTarget target);

}  // namespace warpwise::alu
