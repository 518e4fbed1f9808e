#include "exec/convergence_barriers.h"

#include <utility>

namespace warpwise::exec {
namespace {

/// Lanes that fetch their next task from a counter look like spinners too, but they soon arrive.
constexpr uint32_t kSpinsBeforeRelease = 4;

}  // namespace

LaneMask ConvergenceBarriers::Barrier::open_if(bool condition) {
  if (!condition) return 0;
  members &= ~waiting;
  spins = 0;
  return std::exchange(waiting, 0);
}

LaneMask ConvergenceBarriers::Barrier::cancel(LaneMask lanes) {
  members &= ~lanes;
  return open_if(waiting == members);
}

void ConvergenceBarriers::join(uint32_t id, LaneMask lanes) {
  if (id >= barriers_.size()) barriers_.resize(id + 1);
  barriers_[id].members |= lanes;
}

LaneMask ConvergenceBarriers::wait(uint32_t id, LaneMask lanes, uint32_t threshold) {
  Barrier& barrier = barriers_[id];
  barrier.waiting |= lanes;
  barrier.spins = 0;
  return barrier.open_if(barrier.waiting == barrier.members ||
                         count_bits(barrier.waiting) >= threshold);
}

LaneMask ConvergenceBarriers::cancel(uint32_t id, LaneMask lanes) {
  return id < barriers_.size() ? barriers_[id].cancel(lanes) : 0;
}

LaneMask ConvergenceBarriers::cancel_all(LaneMask lanes) {
  LaneMask released = 0;
  for (Barrier& barrier : barriers_) released |= barrier.cancel(lanes);
  return released;
}

LaneMask ConvergenceBarriers::note_spin() {
  LaneMask released = 0;
  for (Barrier& barrier : barriers_) {
    if (barrier.waiting != 0) released |= barrier.open_if(++barrier.spins >= kSpinsBeforeRelease);
  }
  return released;
}

LaneMask ConvergenceBarriers::force_open(LaneMask lanes) {
  LaneMask released = 0;
  for (Barrier& barrier : barriers_) released |= barrier.open_if((barrier.waiting & lanes) != 0);
  return released;
}

uint64_t ConvergenceBarriers::hash() const {
  uint64_t state = 0;
  for (const Barrier& barrier : barriers_) {
    state = mix_bits(state + (barrier.members | uint64_t{barrier.waiting} << 32) + 1);
    state = mix_bits(state + barrier.spins);
  }
  return state;
}

}  // namespace warpwise::exec
