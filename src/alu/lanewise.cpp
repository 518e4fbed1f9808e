#include "alu/lanewise.h"

namespace warpwise::alu {
namespace {

template <typename Bits>
void copy_active_lanes(const Call& call, size_t index, const Lanes<Bits>& result) {
  Bits* destination = call.registers.lanes<Bits>(call.operands[index]);
  for (const unsigned lane : SetBits(call.mask)) destination[lane] = result.values[lane];
}

}  // namespace

void store_active_lanes(const Call& call, size_t index, const Lanes<uint32_t>& result) {
  copy_active_lanes(call, index, result);
}

void store_active_lanes(const Call& call, size_t index, const Lanes<uint64_t>& result) {
  copy_active_lanes(call, index, result);
}

void store_active_lanes(const Call& call, size_t index, const PredicateLanes& result) {
  LaneMask bits = 0;
  for (const unsigned lane : SetBits(call.mask)) bits |= result.values[lane] & lane_bit(lane);
  call.registers.write_predicate(call.operands[index], bits, call.mask);
}

}  // namespace warpwise::alu
