#include "exec/memory/banks.h"

#include <algorithm>

namespace warpwise::exec {
namespace {

constexpr unsigned kBanks = 32;

/// The most rows that `lanes` need from one bank. An access that is wider than a word is aligned,
/// so its first word stands for the rest.
unsigned deepest_bank(const Addresses& addresses, LaneMask lanes, const BankRules& rules) {
  const unsigned row_shift = lowest_bit(kBanks * rules.bank_bytes);
  std::array<uint8_t, kBanks> depths{};
  std::array<std::array<uint32_t, kWarpSize>, kBanks> rows;
  unsigned deepest = 0;
  for (const unsigned lane : SetBits(lanes)) {
    const uint32_t bank = addresses.offsets[lane] / 4 % kBanks;
    const uint32_t row = addresses.offsets[lane] >> row_shift;
    uint32_t* const seen = rows[bank].data();
    uint8_t& depth = depths[bank];
    if (!rules.same_word_conflicts && std::find(seen, seen + depth, row) != seen + depth) continue;
    seen[depth++] = row;
    deepest = std::max<unsigned>(deepest, depth);
  }
  return deepest;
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
    if (conflict_free || count_bits(kernels.banks(addresses)) == count_bits(addresses.lanes)) {
      return {1, 1};
    }
    return {deepest_bank(addresses, addresses.lanes, rules), 1};
  }

  // A pass carries one row, so wide accesses go by half or quarter warps.
  unsigned phase_lanes = kBanks * rules.bank_bytes / access_bytes;
  if (rules.pairs_travel_as_one && (in_pairs(addresses, 1) || in_pairs(addresses, 2))) {
    phase_lanes *= 2;
  }
  const LaneMask phase = kAllLanes >> (kWarpSize - phase_lanes);
  Wavefronts wavefronts;
  for (unsigned first = 0; first < kWarpSize; first += phase_lanes) {
    const LaneMask lanes = addresses.lanes & phase << first;
    if (lanes == 0) continue;
    wavefronts.actual += conflict_free ? 1 : deepest_bank(addresses, lanes, rules);
    ++wavefronts.least;
  }
  return wavefronts;
}

}  // namespace warpwise::exec
