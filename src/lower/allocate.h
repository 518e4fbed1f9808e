#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "lower/instr_factory.h"
#include "lower/live_ranges.h"

namespace warpwise::lower {

/// A number for each alu::RegisterClass.
using PerClass = std::array<uint32_t, 3>;

constexpr size_t index_of(alu::RegisterClass register_class) {
  return static_cast<size_t>(register_class);
}

struct Allocation {
  std::vector<uint32_t> slots{};  // For each register, its place among those of its class.
  PerClass used{};
  uint32_t pressure = 0;  // The most 32-bit machine registers that are live at once.
};

/// Packs the registers of a laid-out routine into as few slots as a linear scan finds, so that the
/// state of thousands of warps stays near the host's caches.
Allocation allocate_registers(const Routine& routine);

/// The same for those registers that have a range here.
Allocation allocate_slots(const Routine& routine, const std::vector<LiveRange>& ranges);

/// Keeps the live registers on the stack during each call for which `reenters` holds, since the
/// callee may be this routine again, using the same slots.
void save_across_calls(Routine& routine, InstrFactory& factory,
                       const std::function<bool(const Instr& call)>& reenters);

}  // namespace warpwise::lower
