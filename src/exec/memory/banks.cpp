#include "exec/memory/banks.h"

#include <algorithm>

namespace warpwise::exec {
namespace {

constexpr unsigned kBanks = 32;

/// Those of the lanes that need a row of their bank to themselves.
LaneMask row_readers(const Addresses& addresses, const BankRules& rules, unsigned phase_lanes,
                     const LaneKernels& kernels) {
  if (rules.same_word_conflicts) return addresses.lanes;
  constexpr uint32_t kBankBits = (kBanks - 1) * 4;
  const uint32_t row_bits = ~(kBanks * rules.bank_bytes - 1);
  return kernels.first_of_each(addresses, row_bits | kBankBits, phase_lanes);
}

/// An access that is wider than a word is aligned, so its first word stands for the rest.
unsigned passes_of_phase(const Addresses& addresses, LaneMask readers, const LaneKernels& kernels) {
  uint32_t banks = 0;
  for (const unsigned lane : SetBits(readers)) banks |= 1U << addresses.offsets[lane] / 4 % kBanks;
  return count_bits(banks) == count_bits(readers) ? 1 : kernels.deepest_bank(addresses, readers);
}

/// Whether every lane has the address of the lane `distance` away, so that the two travel as one.
bool in_pairs(const Addresses& addresses, unsigned distance) {
  for (const unsigned lane : SetBits(addresses.lanes)) {
    const unsigned other = lane ^ distance;
    if ((addresses.lanes & lane_bit(other)) != 0 &&
        addresses.offsets[lane] != addresses.offsets[other]) {
      return false;
    }
  }
  return true;
}

}  // namespace

Wavefronts count_wavefronts(const Addresses& addresses, const BankRules& rules,
                            const LaneKernels& kernels) {
  const unsigned access_bytes = addresses.access_bytes;
  const bool one_row = addresses.highest / 4 - addresses.lowest / 4 < kBanks;
  const bool conflict_free =
      (one_row && !rules.same_word_conflicts) || (addresses.consecutive && access_bytes >= 4);
  if (access_bytes <= 4) {
    if (conflict_free) return {1, 1};
    const unsigned banks = count_bits(kernels.banks(addresses));
    if (banks == count_bits(addresses.lanes)) return {1, 1};
    const LaneMask readers = row_readers(addresses, rules, kWarpSize, kernels);
    return {banks == count_bits(readers) ? 1 : kernels.deepest_bank(addresses, readers), 1};
  }

  // A pass carries one row, so wide accesses go by half or quarter warps.
  unsigned phase_lanes = kBanks * rules.bank_bytes / access_bytes;
  if (rules.pairs_travel_as_one && (in_pairs(addresses, 1) || in_pairs(addresses, 2))) {
    phase_lanes *= 2;
  }
  const LaneMask phase = kAllLanes >> (kWarpSize - phase_lanes);
  const LaneMask readers =
      conflict_free ? addresses.lanes : row_readers(addresses, rules, phase_lanes, kernels);
  Wavefronts wavefronts;
  for (unsigned first = 0; first < kWarpSize; first += phase_lanes) {
    const LaneMask lanes = readers & phase << first;
    if (lanes == 0) continue;
    wavefronts.actual += conflict_free ? 1 : passes_of_phase(addresses, lanes, kernels);
    ++wavefronts.least;
  }
  return wavefronts;
}

}  // namespace warpwise::exec
